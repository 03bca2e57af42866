"""A missing program may skip tests on a laptop, but never in CI."""

import os

import pytest


def skip_unless_in_ci(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
