import pytest

from scripts.servers.installation import Installation
from tests.support.dashboard import visiting
from tests.support.sample_fleet import populate


@pytest.fixture(scope="session")
def sqlite_fleet(tmp_path_factory):
    """Shared, so tests must not write to it. The same goes for `postgresql_fleet`."""
    folder = tmp_path_factory.mktemp("fleet")
    with Installation(folder) as installation:
        populate(installation)
        yield installation


@pytest.fixture(scope="session")
def postgresql_fleet(tmp_path_factory, postgres_server):
    url = postgres_server.start().new_database()
    with Installation(tmp_path_factory.mktemp("fleet"), url) as installation:
        populate(installation)
        yield installation


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def site(request):
    with visiting(request.getfixturevalue(f"{request.param}_fleet")) as client:
        yield client
