"""`backscan doctor`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgspec
import typer

from backscan.reports.terminal import Style
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import print_columns, print_json, terminal

if TYPE_CHECKING:
    from backscan_worker.doctor.checks import Check

commands = typer.Typer()


@commands.command(epilog="Example: BACKSCAN_CONFIG=backscan.yaml backscan doctor")
def doctor(output: options.PlainFormat = options.Plain.TABLE) -> None:
    """Check the settings, database, broker, workers, policies, clusters and RBAC."""
    from backscan_worker.doctor.checks import CheckStatus
    from backscan_worker.doctor.examination import examine

    checks = examine()
    has_failed = any(each.status is CheckStatus.FAILED for each in checks)
    if output is options.Plain.JSON:
        print_json({"ok": not has_failed, "checks": checks})
    else:
        rows = [(each.check, each.cluster, each.status, each.message) for each in checks]
        print_columns(("CHECK", "CLUSTER", "STATUS", "DETAIL"), rows)
        _print_remedies(checks)
    leave(found=has_failed)


def _print_remedies(checks: "Sequence[Check]") -> None:
    out, printed = terminal(), set()
    for each in checks:
        subject = f"{each.check} on {each.cluster}" if each.cluster else each.check
        lines = (each.remedy, *_rule_lines(each))
        if each.remedy and (subject, lines) not in printed:
            printed.add((subject, lines))
            out.line()
            out.line((f"To mend {subject}: ", Style.BOLD), lines[0])
            for line in lines[1:]:
                out.line(line)


def _rule_lines(check: "Check") -> list[str]:
    return [
        f"  {' ' if position else '-'} {name}: {msgspec.json.encode(values).decode()}"
        for rule in check.rules
        for position, (name, values) in enumerate(rule.items())
    ]
