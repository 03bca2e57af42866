"""`backscan prune` and `rebind`: upkeep of what the database holds."""

from typing import TYPE_CHECKING, Annotated

import typer

from backscan.errors import InputError
from backscan_worker.cli import options
from backscan_worker.cli.output import confirm, print_columns, print_json, terminal

if TYPE_CHECKING:
    from backscan_models.db.connection import Database
    from backscan_tasks.settings import Settings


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
    from backscan_models.retention import old_rows as retention
    from backscan_tasks.environment import load_settings, open_database
    from backscan_tasks.runs.lifecycle import fail_abandoned_commands

    database, settings = open_database(), load_settings()
    fail_abandoned_commands(database)
    if cluster is None:
        days = settings.keep_runs_days, settings.keep_findings_days
        removed = retention.prune(database, *days)
    else:
        removed = _forget(database, settings, cluster, yes=yes)
    if output is options.Plain.JSON:
        print_json({"removed": removed})
    else:
        print_columns(("ROWS", "REMOVED"), removed.items())


@commands.command(epilog="Example: backscan rebind staging")
def rebind(
    name: Annotated[str, typer.Argument(help="What the cluster's results are recorded under.")],
) -> None:
    """Let a rebuilt cluster take over its name, with the history. The next run ties them again."""
    from backscan_tasks import cluster_identity
    from backscan_tasks.environment import open_database

    cluster_identity.rebind(open_database(), name)
    terminal().line(f"{name} will belong to the cluster that its next run reaches")


def _forget(database: "Database", settings: "Settings", name: str, *, yes: bool) -> dict[str, int]:
    from backscan_models.queries.names import chosen_clusters
    from backscan_models.retention.clusters import forget_cluster

    if any(each.name == name for each in settings.clusters):
        remedy = "remove it from `clusters` in BACKSCAN_CONFIG first"
        raise InputError(f"{name!r} is still configured", remedy=remedy)
    with database.reading() as session:
        (cluster,) = chosen_clusters(session, [name])
    if not yes:
        confirm(f"Forget every run, result and plan of {name!r}, so that none can be undone?")
    return forget_cluster(database, cluster)
