"""The choice of format. A writer is imported only when it is chosen."""

from collections.abc import Iterable
from enum import StrEnum
from pkgutil import resolve_name
from typing import BinaryIO

from backscan.reports.heading import Heading
from backscan.results import Report


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    POLICYREPORT = "policyreport"
    OPENREPORTS = "openreports"
    SARIF = "sarif"
    JUNIT = "junit"
    CSV = "csv"
    WIDE = "wide"

    @property
    def is_table(self) -> bool:
        return self in (Format.TABLE, Format.WIDE)


_WRITERS = {
    Format.TABLE: "table:write_table",
    Format.WIDE: "table:write_wide_table",
    Format.JSON: "scan_document:write_json",
    Format.POLICYREPORT: "policy_reports:write_policyreport",
    Format.OPENREPORTS: "policy_reports:write_openreports",
    Format.SARIF: "sarif:write_sarif",
    Format.JUNIT: "junit:write_junit",
    Format.CSV: "spreadsheet:write_csv",
}


def write_reports(
    format: Format, reports: Iterable[Report], out: BinaryIO, heading: Heading
) -> None:
    """Reads `reports` once, and keeps none of them. A table keeps one finding for each problem."""
    resolve_name(f"backscan.reports.{_WRITERS[format]}")(reports, out, heading)
