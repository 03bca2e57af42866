"""CSV, with a row per result, in which no cell can be taken for a formula."""

import csv
import io
import re
from collections.abc import Iterable
from typing import BinaryIO

from backscan.reports.heading import Heading
from backscan.reports.sharing import Judgements, Shared
from backscan.reports.wording import with_shortfalls, without_controls
from backscan.results import Report

_HEADER = b"cluster,apiVersion,kind,namespace,name,policy,rule,result,severity,category,message\r\n"
# Spreadsheets skip leading space, and some take the full-width signs as well.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def write_csv(reports: Iterable[Report], out: BinaryIO, heading: Heading) -> None:
    out.write(_HEADER)
    endings_of = Shared(_endings)
    for report in with_shortfalls(reports, heading):
        start = _cells(str(heading.run["cluster"]), *report.resource) + b","
        out.write(start + start.join(endings_of(report.judgements)))


def _endings(judgements: Judgements) -> list[bytes]:
    return [
        _cells(policy.qualified_name, rule, outcome, policy.severity, policy.category, message)
        + b"\r\n"
        for policy, (rule, outcome, message, _) in judgements
    ]


def _cells(*texts: str) -> bytes:
    row = io.StringIO()
    # Quoting all keeps a cell whole where the spreadsheet also splits at semicolons or tabs.
    writer = csv.writer(row, quoting=csv.QUOTE_ALL, lineterminator="")
    safe = map(without_controls, texts)
    writer.writerow(f"'{text}" if _FORMULA.match(text) else text for text in safe)
    return row.getvalue().encode()
