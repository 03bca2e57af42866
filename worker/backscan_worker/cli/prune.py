"""`backscan prune`."""

from typing import TYPE_CHECKING, Annotated

import typer

from backscan.errors import InputError
from backscan_worker.cli import options
from backscan_worker.cli.output import confirm, print_columns, print_json

if TYPE_CHECKING:
    from backscan_models.database import Database
    from backscan_tasks.deployment import Deployment


commands = typer.Typer()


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
    from backscan_tasks.abandoned import fail_abandoned_commands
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
    from backscan_models.retirement import forget_cluster
    from backscan_worker.cli.headings import chosen_clusters

    if any(each.name == name for each in deployment.clusters):
        remedy = "remove it from `clusters` in BACKSCAN_CONFIG first"
        raise InputError(f"{name!r} is still configured", remedy=remedy)
    with database.reading() as session:
        (cluster,) = chosen_clusters(session, [name])
    if not yes:
        confirm(f"Forget every run, result and plan of {name!r}, so that none can be undone?")
    return forget_cluster(database, cluster)
