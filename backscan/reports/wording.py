"""Names and text as several formats need them."""

import re
from collections.abc import Iterable, Iterator

from backscan.objects import Ref
from backscan.reports.heading import Heading
from backscan.results import Outcome, PolicyInfo, Report, Verdict
from backscan.text import bounded

# What XML cannot hold, even escaped, and what a terminal would obey.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_BACKSCAN = PolicyInfo("", "", "backscan", "backscan")


def rule_id(policy: str, rule: str) -> str:
    return f"{policy}/{rule}" if rule else policy


def without_controls(text: str) -> str:
    """Keeps tabs and line breaks."""
    return _CONTROLS.sub("\ufffd", text)


def with_shortfalls(reports: Iterable[Report], heading: Heading) -> Iterator[Report]:
    """For formats that hold only results: what the scan missed becomes errors, which come first."""
    if heading.shortfalls:
        errors = (
            Verdict("incomplete-scan", Outcome.ERROR, bounded(shortfall))
            for shortfall in heading.shortfalls
        )
        cluster = Ref("", "Cluster", "", bounded(str(heading.run["cluster"])))
        yield Report(cluster, "", tuple((_BACKSCAN, error) for error in errors))
    yield from (report for report in reports if report.judgements)
