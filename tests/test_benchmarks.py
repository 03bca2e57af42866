"""The benchmark's own policies and workload, through both scanners."""

import pytest

from benchmarks.rig import Rig
from benchmarks.timing import BenchmarkError

PODS = 20


@pytest.mark.parametrize("policies", [Rig.classic, Rig.cel], ids=["classic", "cel"])
def test_kyverno_agrees_and_a_difference_is_noticed(binaries, tmp_path, policies):
    rig = Rig(tmp_path, binaries)
    rig.kyverno(policies, rig.stream(PODS, 2))
    rig.first_scan(policies, rig.listing(PODS, 2))

    assert {verdict[-1] for verdict in rig.agreed_verdicts()} == {"pass", "fail"}

    report = tmp_path / "backscan.json"
    report.write_text(report.read_text().replace('"result":"fail"', '"result":"pass"', 1))
    with pytest.raises(BenchmarkError, match="verdicts differ"):
        rig.agreed_verdicts()
