"""The measure of `backscan test`."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from backscan.files.documents import read_documents
from benchmarks.figures import Figure
from benchmarks.rig import Rig
from benchmarks.timing import BenchmarkError, median_of, timed
from benchmarks.workload import Json
from scripts.servers.installation import COMMAND

_PODS = 5


def suites(rig: Rig) -> Iterator[Figure]:
    folders = rig.suites or [own_suites(rig)]
    ours, theirs = rig.folder / "backscan-test.json", rig.folder / "kyverno-test.txt"
    cpu = median_of(lambda: timed([*COMMAND, "test", *folders, "-o", "json"], ours)).cpu
    peer = timed([rig.binaries / "kyverno", "test", *folders, "--remove-color"], theirs).cpu
    summary, said = json.loads(ours.read_bytes())["summary"], theirs.read_text()
    ran = len(re.findall(r"^Loading test ", said, re.MULTILINE))
    if "Test Summary" not in said or ran != summary["suites"]:
        raise BenchmarkError(f"Kyverno got to {ran} of {summary['suites']} suites: {said[-300:]}")
    readings = (
        f"{cpu:.1f} s; Kyverno {peer:.1f} s; "
        f"{summary['passed']:,} expectations hold, {summary['failed']:,} do not"
    )
    yield Figure(f"CPU of {ran} test suites in one call", readings, 100 * cpu / peer, "%")


def own_suites(rig: Rig) -> Path:
    """One for each policy, which expects the verdicts that both scanners give."""
    top, objects = rig.folder / "suites", rig.stream(_PODS)
    for family, policies in (("classic", rig.classic), ("cel", rig.cel)):
        rig.kyverno(policies, objects)
        rig.first_scan(policies, objects)
        results: dict[str, list[Json]] = defaultdict(list)
        for policy, rule, kind, namespace, name, result in rig.agreed_verdicts():
            about = {"rule": rule} if rule else {"isValidatingPolicy": True}
            expected = {"kind": kind, "resources": [f"{namespace}/{name}"], "result": result}
            results[policy].append({"policy": policy} | about | expected)
        for document in read_documents([policies]).documents:
            if (name := document.body["metadata"]["name"]) in results:
                _write_suite(top / family / name, document.body, objects, results[name])
    return top


def _write_suite(folder: Path, policy: Json, objects: Path, results: list[Json]) -> None:
    head = {"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Test"}
    files = {"policies": ["policy.yaml"], "resources": ["objects.yaml"]}
    test = head | {"metadata": {"name": folder.name}, **files, "results": results}
    folder.mkdir(parents=True)
    (folder / "objects.yaml").write_bytes(objects.read_bytes())
    (folder / "policy.yaml").write_text(json.dumps(policy))
    (folder / "kyverno-test.yaml").write_text(json.dumps(test))
