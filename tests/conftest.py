"""Real servers for the tests that ask for them, and isolation for every test."""

import functools
import gc
import os
import signal
import uuid

import platformdirs
import pytest
import typer.main
from hypothesis import HealthCheck, settings

from scripts.servers.binaries import OVERRIDE, NoBuildsError, find_binaries
from scripts.servers.control_plane import ControlPlane
from scripts.servers.installation import Installation, sqlite_url
from scripts.servers.proxy import FaultProxy
from scripts.servers.services import Echo, serving
from scripts.servers.stores import PostgresServer, RedisServer
from tests.support.caps import memory_cap, time_cap
from tests.support.skipping import skip_unless_in_ci

AMBIENT_SETTINGS = ("BACKSCAN_", "CELERY_", "KUBERNETES_", "PG")

# A shell's background job ignores SIGINT, and so would every process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Thousands of commands run here: spare each the imports, the parser and needless collections.
Installation.forks = True
typer.main.get_command = functools.cache(typer.main.get_command)
gc.set_threshold(20_000, 20, 100)

# The same examples on every run, and no failure for being slow on a busy machine.
settings.register_profile(
    "repeatable",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

# These assert on a test's behalf, so their failures should show values too.
pytest.register_assert_rewrite(
    "tests.support.expressions", "tests.support.mutating", "tests.support.remediation"
)


@pytest.fixture
def capped():
    with time_cap(), memory_cap():
        yield


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_setup(tmp_path_factory):
    """For the whole session, so that it also holds for fixtures wider than one test."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(AMBIENT_SETTINGS) and name != OVERRIDE:
                patch.delenv(name)
        # Downloaded servers and browsers are the one thing that tests share with the user.
        patch.setenv("XDG_CACHE_HOME", str(platformdirs.user_cache_path()))
        patch.setenv("HOME", str(home))
        patch.setenv("KUBECONFIG", str(home / "no-kubeconfig"))
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(home / name.lower()))
        yield home


@pytest.fixture(autouse=True)
def _own_data_folder(_away_from_the_users_setup, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(_away_from_the_users_setup / uuid.uuid4().hex))


@pytest.fixture(scope="session")
def binaries():
    """The folder of kubectl, kyverno and the servers."""
    try:
        return find_binaries()
    except NoBuildsError as error:
        skip_unless_in_ci(f"NOT TESTED AGAINST REAL SERVERS: {error}")


@pytest.fixture(scope="session")
def control_plane(binaries):
    with ControlPlane(binaries) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(binaries):
    with RedisServer(binaries) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server(binaries):
    with PostgresServer(binaries) as server:
        yield server


@pytest.fixture
def namespace(control_plane):
    """The name of a new, empty namespace."""
    return control_plane.start().new_namespace()


@pytest.fixture
def proxy(control_plane):
    with FaultProxy(control_plane.start()) as fault_proxy:
        yield fault_proxy


@pytest.fixture
def echo():
    with serving(Echo) as server:
        yield server


@pytest.fixture
def broker_url(redis_server):
    return redis_server.start().new_database()


@pytest.fixture
def postgres_url(postgres_server):
    url = postgres_server.start().new_database()
    yield url
    postgres_server.start().drop_database(url)


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return sqlite_url(tmp_path)
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def local(tmp_path):
    """An Installation on SQLite, with no broker."""
    with Installation(tmp_path) as installation:
        yield installation


@pytest.fixture
def on_each_database(tmp_path, database_url):
    with Installation(tmp_path, database_url) as installation:
        yield installation


@pytest.fixture
def fleet(tmp_path, postgres_url, broker_url, control_plane):
    """An Installation on PostgreSQL and Redis, with the test cluster as prod. Nothing runs yet."""
    with Installation(tmp_path, postgres_url, broker_url) as installation:
        installation.configure(control_plane.start().kubeconfig)
        yield installation
