"""JUnit XML: a suite per object and a case per rule. A warning does not fail its case."""

from collections.abc import Iterable
from typing import BinaryIO
from xml.sax.saxutils import escape, quoteattr

from backscan.reports.heading import Heading
from backscan.reports.sharing import Judgements, Shared, count_outcomes
from backscan.reports.wording import rule_id, with_shortfalls, without_controls
from backscan.results import Outcome, Report, Verdict

_ELEMENTS = {Outcome.FAIL: "failure", Outcome.ERROR: "error", Outcome.SKIP: "skipped"}


def write_junit(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    out.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="backscan">\n')
    pieces_of = Shared(_pieces)
    for report in with_shortfalls(reports, heading):
        out.write(_quoted(str(report.resource)).join(pieces_of(report.judgements)).encode())
    out.write(b"</testsuites>\n")


def _pieces(judgements: Judgements) -> list[str]:
    """A suite, cut apart wherever its object's name goes."""
    counts = count_outcomes(judgements)
    pieces = [
        "<testsuite name=",
        f' tests="{len(judgements)}" failures="{counts["fail"]}"'
        f' errors="{counts["error"]}" skipped="{counts["skip"]}">\n',
    ]
    for policy, verdict in judgements:
        pieces[-1] += "  <testcase classname="
        name = _quoted(rule_id(policy.qualified_name, verdict.rule))
        pieces.append(f" name={name}>{_content(verdict)}</testcase>\n")
    pieces[-1] += "</testsuite>\n"
    return pieces


def _content(verdict: Verdict) -> str:
    if verdict.outcome is Outcome.PASS:
        return ""
    text = escape(without_controls(verdict.message))
    if verdict.outcome is Outcome.WARN:
        return f"<system-out>warning: {text}</system-out>"
    element = _ELEMENTS[verdict.outcome]
    return f"<{element} message={_quoted(verdict.message)}>{text}</{element}>"


def _quoted(text: str) -> str:
    return quoteattr(without_controls(text))
