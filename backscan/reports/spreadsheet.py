"""CSV, with a row per result, in which no cell can be taken for a formula."""

import csv
import io
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import BinaryIO

from backscan.reports.heading import Heading
from backscan.reports.sharing import Shared
from backscan.reports.wording import with_shortfalls, without_controls
from backscan.results import EXCEPTIONS_PROPERTY, FINDING_OUTCOMES, Judgement, Report

_HEADER = (
    b"cluster,apiVersion,kind,namespace,name,policy,rule,result,severity,category,message,"
    b"policyKind,waiver,scannedAt,firstSeen\r\n"
)
# Spreadsheets skip leading space, and some take the full-width signs as well.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def write_csv(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    out.write(_HEADER)
    rows_of = Shared(lambda judgements: [_row(each, heading) for each in judgements])
    for resource, _, judgements in with_shortfalls(reports, heading):
        names, lines = _cells(*resource), []
        for judgement, (cluster, start, rest) in zip(judgements, rows_of(judgements), strict=True):
            is_finding = judgement[1].outcome in FINDING_OUTCOMES
            since = _time(heading.first_seen(cluster, resource, judgement)) if is_finding else ""
            lines.append(b'%s,%s,%s,"%s"\r\n' % (start, names, rest, since.encode()))
        out.write(b"".join(lines))


def _row(judgement: Judgement, heading: Heading) -> tuple[str, bytes, bytes]:
    """The cluster, and the cells before and after the object's that do not depend on it."""
    policy, verdict = judgement
    cluster, name = heading.cluster_of(verdict), policy.qualified_name
    scanned_at = heading.policy_scanned_at.get((cluster, name))
    rest = _cells(
        *(name, verdict.rule, verdict.outcome, policy.severity, policy.category, verdict.message),
        policy.kind,
        dict(verdict.properties).get(EXCEPTIONS_PROPERTY, ""),
        _time(scanned_at or heading.scanned_at.get(cluster, heading.time)),
    )
    return cluster, _cells(cluster), rest


def _time(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if moment else ""


def _cells(*texts: str) -> bytes:
    row = io.StringIO()
    # Quoting all keeps a cell whole where the spreadsheet also splits at semicolons or tabs.
    writer = csv.writer(row, quoting=csv.QUOTE_ALL, lineterminator="")
    safe = map(without_controls, texts)
    writer.writerow(f"'{text}" if _FORMULA.match(text) else text for text in safe)
    return row.getvalue().encode()
