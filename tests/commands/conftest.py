import pytest

from tests.support.samples import pod, require_label


@pytest.fixture
def site(local):
    """An Installation with policy.yaml, and pods.yaml with one Pod that breaks it."""
    local.write("policy.yaml", require_label(severity="medium"))
    local.write("pods.yaml", pod("cart", team="checkout"), pod("legacy"))
    return local
