"""These tests stop and disturb their servers, so they have an API server of their own."""

import pytest

from scripts.servers.control_plane import ControlPlane
from scripts.servers.installation import Installation
from tests.support.disturbance import PagingProxy
from tests.support.shop import PODS, shop_objects, shop_policies, views


@pytest.fixture(scope="session")
def control_plane(binaries):
    with ControlPlane(binaries) as server:
        for each in shop_objects():
            server.create(each)
        yield server


@pytest.fixture
def proxy(control_plane):
    with PagingProxy(control_plane.start()) as paging_proxy:
        yield paging_proxy


@pytest.fixture(scope="session")
def undisturbed(control_plane, tmp_path_factory):
    """The views after a run with no fault."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with Installation(folder) as installation:
        policies = installation.write("policies.yaml", *shop_policies())
        installation.run("scan", policies, "--cluster", "--kubeconfig", control_plane.kubeconfig)
        found = views(installation, "test")
    assert (len(found["v_results"]), len(found["v_findings"])) == (3 * PODS + 1, 12)
    return found


@pytest.fixture
def shop(fleet, proxy):
    """A fleet with the shop's policies, whose one cluster, prod, is behind the proxy."""
    fleet.configure(proxy.kubeconfig, schedule="@yearly")
    fleet.write("policies/shop.yaml", *shop_policies())
    return fleet


@pytest.fixture(scope="module")
def _one_worker(tmp_path_factory, postgres_server, redis_server):
    urls = postgres_server.start().new_database(), redis_server.start().new_database()
    with Installation(tmp_path_factory.mktemp("fleet"), *urls) as installation:
        installation.configure()
        installation.write("policies/shop.yaml", *shop_policies())
        installation.start_worker(1)
        yield installation
    postgres_server.drop_database(urls[0])


@pytest.fixture
def running(_one_worker, proxy):
    """The module's fleet, with one worker process. The proxy's cluster is new to it."""
    _one_worker.configure(clusters=[proxy.settings()])
    yield _one_worker
    assert "Traceback" not in _one_worker.logs()
