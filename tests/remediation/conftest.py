import pytest

from tests.support.remediation import Site


@pytest.fixture
def site(local, proxy, namespace):
    return Site(local, proxy, namespace)
