"""The measures of `backscan plan`."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.rig import OWN_POLICIES, Rig
from benchmarks.timing import BenchmarkError, Cost, median_of, timed
from scripts.servers.installation import COMMAND
from scripts.servers.paths import EXAMPLES

_POLICY = EXAMPLES / "generation" / "policies" / "default-deny.yaml"


def generate(rig: Rig) -> Iterator[Figure]:
    count = rig.pods // 30
    namespaces = [
        {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {
                "name": f"team-{each}",
                "uid": f"u-{each}",
                "labels": {"cost-centre": "a"},
            },
        }
        for each in range(count)
    ]
    objects, output = rig.folder / "namespaces.json", rig.folder / "plan.json"
    for state, expected in (("missing", count), ("in place", 0)):
        made = _created(output) if not expected else []
        objects.write_text(
            json.dumps({"apiVersion": "v1", "kind": "List", "items": namespaces + made})
        )
        cpu = median_of(lambda: _first_plan(rig, _POLICY, objects, output)).cpu
        if len(_created(output)) != expected:
            raise BenchmarkError(f"the plan does not have {expected} creations")
        measure = f"CPU of a plan for {count:,} namespaces, each with its NetworkPolicy {state}"
        yield Figure(measure, f"{expected:,} changes", cpu, " s")


def targets(rig: Rig) -> Iterator[Figure]:
    yield _pairing(rig, "classic", OWN_POLICIES / "pairing.yaml")
    yield _pairing(rig, "CEL", OWN_POLICIES / "pairing-cel.yaml")


def _pairing(rig: Rig, family: str, policy: Path) -> Figure:
    """Each ConfigMap is a trigger, and a condition finds the one account that names it."""
    objects, output = rig.folder / "pairs.json", rig.folder / "plan.json"
    sizes, costs = (500, 5_000), []
    for count in sizes:
        items = [
            {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": {"uses": name}}}
            for kind in ("ConfigMap", "ServiceAccount")
            for name in (f"app-{each}" for each in range(count))
        ]
        objects.write_text(json.dumps({"kind": "List", "items": items}))
        costs.append(median_of(lambda: _first_plan(rig, policy, objects, output)).cpu)
        if len(json.loads(output.read_bytes())["changes"]) != count:
            raise BenchmarkError(f"the plan does not have {count} changes")
    measure = f"CPU of a {family} plan that pairs {sizes[1]:,} triggers with {sizes[1]:,} targets"
    return Figure(measure, f"{costs[0]:.1f} s for {sizes[0]} of each", costs[1], " s")


def _first_plan(rig: Rig, policy: Path, objects: Path, output: Path) -> Cost:
    shutil.rmtree(rig.database.parent, ignore_errors=True)
    settings = {"BACKSCAN_DATABASE_URL": f"sqlite:///{rig.database}", "BACKSCAN_CONFIG": ""}
    return timed([*COMMAND, "plan", policy, "-r", objects, "-o", "json"], output, settings)


def _created(output: Path) -> list[dict[str, object]]:
    return [each["object"] for each in json.loads(output.read_bytes())["changes"]]
