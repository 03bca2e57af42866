import pytest


@pytest.fixture(autouse=True)
def _all_capped(capped):
    """Tests of limits are all over this folder."""
