"""`backscan doctor` and `prune`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from backscan.errors import InputError
from backscan.reports.terminal import Style
from backscan_worker.cli import options
from backscan_worker.cli.output import confirm, leave, print_columns, print_json, terminal

if TYPE_CHECKING:
    from backscan_models.database import Database
    from backscan_tasks.deployment import Deployment
    from backscan_worker.doctor.checks import Check

commands = typer.Typer()


@commands.command(epilog="Example: BACKSCAN_CONFIG=backscan.yaml backscan doctor")
def doctor(output: options.PlainFormat = options.Plain.TABLE) -> None:
    """Check the settings, database, broker, workers, policies, clusters and RBAC."""
    from backscan_worker.doctor import examine
    from backscan_worker.doctor.checks import Status

    checks = examine()
    has_failed = any(each.status is Status.FAILED for each in checks)
    if output is options.Plain.JSON:
        print_json({"ok": not has_failed, "checks": checks})
    else:
        rows = [(each.check, each.cluster, each.status, each.message) for each in checks]
        print_columns(("CHECK", "CLUSTER", "STATUS", "DETAIL"), rows)
        _print_remedies(checks)
    leave(found=has_failed)


@commands.command(epilog="Example: backscan prune --cluster old-staging")
def prune(
    cluster: Annotated[
        str | None, typer.Option(help="Instead, forget everything about this retired cluster.")
    ] = None,
    yes: options.Yes = False,
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Remove old runs and ended findings from the database, as the scheduler does hourly."""
    from backscan_models import retention
    from backscan_tasks.finishing import fail_abandoned_commands
    from backscan_worker.settings import load_deployment, open_database

    database, deployment = open_database(), load_deployment()
    fail_abandoned_commands(database)
    if cluster is None:
        days = deployment.keep_runs_days, deployment.keep_findings_days
        removed = retention.prune(database, *days)
    else:
        removed = _forget(database, deployment, cluster, yes=yes)
    if output is options.Plain.JSON:
        print_json({"removed": removed})
    else:
        print_columns(("ROWS", "REMOVED"), removed.items())


def _forget(
    database: "Database", deployment: "Deployment", name: str, *, yes: bool
) -> dict[str, int]:
    from backscan_models.retention import forget_cluster
    from backscan_worker.cli.headings import chosen_clusters

    if any(each.name == name for each in deployment.clusters):
        remedy = "remove it from `clusters` in BACKSCAN_CONFIG first"
        raise InputError(f"{name!r} is still configured", remedy=remedy)
    with database.reading() as session:
        (cluster,) = chosen_clusters(session, [name])
    if not yes:
        confirm(f"Forget every run, result and plan of {name!r}, so that none can be undone?")
    return forget_cluster(database, cluster)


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
