import pytest

from backscan.errors import ConflictError, NotFoundError, RefusedError
from tests.support.kinds import CONFIG_MAPS
from tests.support.samples import config_map


def delete(cluster, target, **options):
    metadata = target["metadata"]
    guards = {"uid": metadata["uid"], "resource_version": metadata["resourceVersion"]}
    cluster.delete(CONFIG_MAPS, metadata["namespace"], metadata["name"], **guards | options)


def test_a_creation_lands_once_and_a_dry_run_never(cluster, namespace):
    wanted = config_map("limits", namespace, {"a": "1"})
    assert cluster.create(CONFIG_MAPS, wanted, dry_run=True)["data"] == {"a": "1"}
    assert cluster.get(CONFIG_MAPS, namespace, "limits") is None
    assert cluster.create(CONFIG_MAPS, wanted) == cluster.get(CONFIG_MAPS, namespace, "limits")
    with pytest.raises(ConflictError, match="already exists"):
        cluster.create(CONFIG_MAPS, wanted)
    with pytest.raises(NotFoundError):
        cluster.create(CONFIG_MAPS, config_map("limits", "nowhere", {}))
    with pytest.raises(RefusedError, match='unknown field "dat"'):
        cluster.create(CONFIG_MAPS, config_map("odd", namespace, {}) | {"dat": {}})


def test_a_deletion_takes_only_the_version_that_was_read(cluster, namespace):
    wanted = config_map("limits", namespace, {"a": "1"})
    first = cluster.create(CONFIG_MAPS, wanted)
    delete(cluster, first, dry_run=True)
    with pytest.raises(ConflictError):
        delete(cluster, first, resource_version="1")
    with pytest.raises(RefusedError):
        delete(cluster, first, uid="")
    assert cluster.get(CONFIG_MAPS, namespace, "limits") == first
    delete(cluster, first)
    second = cluster.create(CONFIG_MAPS, wanted)
    with pytest.raises(NotFoundError, match="deleted or replaced"):
        delete(cluster, first)
    delete(cluster, second, propagation="Orphan")
    assert cluster.get(CONFIG_MAPS, namespace, "limits")["metadata"]["finalizers"] == ["orphan"]
