import pytest

from backscan.cluster.live.cluster import LiveCluster
from tests.support.live import BRISK
from tests.support.samples import config_map


@pytest.fixture
def cluster(proxy):
    """The administrator's view, through the fault proxy, two objects to a page."""
    with LiveCluster(proxy.kubeconfig, time_limits=BRISK, page_size=2) as live:
        yield live


@pytest.fixture
def config_maps(control_plane, namespace):
    """The names of five ConfigMaps in the test's namespace."""
    names = [f"settings-{number}" for number in range(5)]
    for name in names:
        control_plane.create(config_map(name, namespace, {"a": "é\0"}))
    return names
