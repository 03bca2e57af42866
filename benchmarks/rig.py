"""The inputs of a benchmark, and the two scanners."""

import json
import shutil
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import BenchmarkError, Cost, timed
from benchmarks.workload import Json
from scripts.servers.installation import COMMAND

OWN_POLICIES = Path(__file__).with_name("policies")
OWN_WORKLOAD = (sys.executable, str(Path(__file__).with_name("workload.py")))
REPLICAS = 5

Verdicts = Counter[tuple[str, ...]]


@dataclass
class Rig:
    """`pods` is the size of the largest cluster; every other size follows from it."""

    folder: Path
    binaries: Path
    classic: Path = OWN_POLICIES / "classic.yaml"
    cel: Path = OWN_POLICIES / "cel.yaml"
    workload: Sequence[str] = OWN_WORKLOAD
    pods: int = 150_000
    # Folders of test suites. Without any, some are made from the policies.
    suites: Sequence[Path] = ()

    @property
    def database(self) -> Path:
        return self.folder / "database" / "backscan.db"

    def listing(self, pods: int, replicas: int = REPLICAS, restarts: int = 0) -> Path:
        path = self.folder / f"{pods}-{replicas}-{restarts}.json"
        if not path.exists():
            shape = ["--replicas", str(replicas), "--restarts", str(restarts)]
            timed([*self.workload, str(pods), *shape, "--running", "--list"], path)
        return path

    def objects(self, pods: int, replicas: int = REPLICAS) -> list[Json]:
        return list(json.loads(self.listing(pods, replicas).read_bytes())["items"])

    def stream(self, pods: int, replicas: int = REPLICAS) -> Path:
        """The same objects as YAML documents, since Kyverno reads no List."""
        path = self.listing(pods, replicas).with_suffix(".yaml")
        path.write_text("".join(f"---\n{json.dumps(e)}\n" for e in self.objects(pods, replicas)))
        return path

    def first_scan(self, policies: Path, objects: Path) -> Cost:
        """On a new database."""
        shutil.rmtree(self.database.parent, ignore_errors=True)
        return self.scan(policies, objects)

    def scan(self, policies: Path, objects: Path, cluster: str = "bench") -> Cost:
        settings = {"BACKSCAN_DATABASE_URL": f"sqlite:///{self.database}", "BACKSCAN_CONFIG": ""}
        command = [*COMMAND, "scan", policies, "-r", objects, "--name", cluster, "-o", "json"]
        return timed(command, self.folder / "backscan.json", settings)

    def kyverno(self, policies: Path, stream: Path) -> Cost:
        command = [self.binaries / "kyverno", "apply", policies, "-r", stream]
        report = ["--policy-report", "--output-format", "json"]
        return timed([*command, *report], self.folder / "kyverno.json")

    def agreed_verdicts(self) -> Verdicts:
        """Those of the last run of each scanner. Raises BenchmarkError unless they are equal."""
        ours, theirs = (_verdicts(self.folder / f"{name}.json") for name in ("backscan", "kyverno"))
        if ours != theirs or not ours:
            raise BenchmarkError(
                f"the verdicts differ or are missing. Only backscan: {sorted(ours - theirs)[:5]}; "
                f"only Kyverno: {sorted(theirs - ours)[:5]}"
            )
        return ours


def _verdicts(report: Path) -> Verdicts:
    return Counter(
        (
            *(result["policy"], result.get("rule", "")),
            *(resource["kind"], resource.get("namespace", ""), resource["name"]),
            result["result"],
        )
        for result in json.loads(report.read_bytes()).get("results", ())
        for resource in result.get("resources") or [result["resource"]]
    )
