"""The measure of `backscan plan` with a rule that generates an object in every namespace."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure, at_most
from benchmarks.rig import Rig
from benchmarks.timing import BenchmarkError, Cost, median_of, timed
from scripts.servers.installation import COMMAND
from scripts.servers.paths import EXAMPLES

_POLICY = EXAMPLES / "generation" / "policies" / "default-deny.yaml"
_GOAL_SECONDS = 5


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
        cpu = median_of(lambda: _first_plan(rig, objects, output)).cpu
        if len(_created(output)) != expected:
            raise BenchmarkError(f"the plan does not have {expected} creations")
        measure = f"CPU of a plan for {count:,} namespaces, each with its NetworkPolicy {state}"
        yield at_most(measure, f"{expected:,} changes", cpu, _GOAL_SECONDS, " s")


def _first_plan(rig: Rig, objects: Path, output: Path) -> Cost:
    shutil.rmtree(rig.database.parent, ignore_errors=True)
    settings = {"BACKSCAN_DATABASE_URL": f"sqlite:///{rig.database}", "BACKSCAN_CONFIG": ""}
    return timed([*COMMAND, "plan", _POLICY, "-r", objects, "-o", "json"], output, settings)


def _created(output: Path) -> list[dict[str, object]]:
    return [each["object"] for each in json.loads(output.read_bytes())["changes"]]
