"""A large command-line scan forks, and must say what one process says."""

import os
import sys

import pytest

from backscan_tasks.pipeline import process_pool as spreading
from benchmarks.rig import Rig
from benchmarks.workload import cluster

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

STORED = """SELECT policy, rule, result, message, kind, namespace, name
    FROM v_results WHERE cluster = :name"""


@pytest.fixture
def forks(monkeypatch):
    """Has an entry for each child that was started."""
    started, fork = [], os.fork
    monkeypatch.setattr(os, "fork", lambda: started.append(1) or fork())
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2})
    monkeypatch.setattr("backscan.cluster.files.cluster._PAGE_OBJECTS", 7)
    monkeypatch.setattr("backscan.files.manifest_store._BLOCK_OBJECTS", 7)
    monkeypatch.setattr("backscan.spool._MEMORY_BYTES", 0)
    return started


def test_a_pool_gives_the_results_of_one_process(on_each_database, forks, monkeypatch):
    def scanned(name, pods):
        objects = on_each_database.write(
            "all.yaml", {"kind": "List", "items": [*cluster(pods, 3, 0)]}
        )
        done = on_each_database.run(
            "scan", Rig.classic, "-r", objects, "--name", name, "-o", "json"
        )
        stored = sorted(on_each_database.rows(STORED, name=name))
        assert len(stored) == len(done.json["results"]) > pods
        return done.status, done.json["results"], done.json["summary"], stored

    # The second scan reuses verdicts, and ends those of the objects that have gone.
    alone = [scanned("alone", pods) for pods in (60, 45)]
    assert not forks
    monkeypatch.setattr(spreading, "_TRIAL_SECONDS", -1)
    monkeypatch.setattr(spreading, "_WORTHWHILE_SECONDS", 0)
    assert [scanned("pooled", pods) for pods in (60, 45)] == alone
    assert len(forks) >= 6
