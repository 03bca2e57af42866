"""The choice of format. A writer is imported only when it is chosen."""

from collections.abc import Iterable
from enum import StrEnum
from importlib import import_module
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


_MODULES = {
    Format.TABLE: "table",
    Format.JSON: "scan_document",
    Format.POLICYREPORT: "policy_reports",
    Format.OPENREPORTS: "policy_reports",
    Format.SARIF: "sarif",
    Format.JUNIT: "junit",
    Format.CSV: "spreadsheet",
}


def write_reports(
    format: Format, reports: Iterable[Report], out: BinaryIO, heading: Heading
) -> None:
    """Reads `reports` once, and holds no more of them than a bounded sample."""
    module = import_module(f"backscan.reports.{_MODULES[format]}")
    getattr(module, f"write_{format}")(reports, out, heading)
