"""`backscan publish` and `unpublish`: reports in the audited cluster."""

import os
from contextlib import closing
from functools import partial
from typing import Annotated

import typer

from backscan.errors import InputError
from backscan.text import counted
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import complain, confirm, terminal

commands = typer.Typer()

Cluster = Annotated[str, typer.Argument(help="Its name in BACKSCAN_CONFIG.", show_default=False)]


@commands.command(epilog="Example: backscan publish prod")
def publish(cluster: Cluster) -> None:
    """Bring a cluster's published reports into line with its results now, as workers do."""
    from backscan_models.queries.publishing import backlogs, count_published
    from backscan_tasks.delivery.publishing import publish_now
    from backscan_tasks.environment import load_settings, open_database
    from backscan_worker.cli.progress import ProgressBar

    database = open_database()
    with ProgressBar() as bar:
        publish_now(database, load_settings(), cluster, partial(bar.progress, "Writing"))
    with database.reading() as session:
        backlog = backlogs(session)[cluster]
        count = count_published(session, backlog.publication.cluster_id)
    terminal().line(f"{cluster} has {counted(count, 'report')} of backscan's")
    if backlog.gap:
        complain(f"incomplete: {backlog.gap}")
    leave(incomplete=bool(backlog.gap))


@commands.command(epilog="Example: backscan unpublish prod")
def unpublish(
    cluster: Annotated[
        str, typer.Argument(help="Its name in BACKSCAN_CONFIG. Default: the one kubectl would use.")
    ] = "",
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    yes: options.Yes = False,
) -> None:
    """Delete every report that backscan has published in a cluster, and no other."""
    from backscan_tasks.delivery.publishing_removal import Removal, forget_publishing
    from backscan_tasks.environment import load_settings, open_database
    from backscan_tasks.settings import ClusterSettings
    from backscan_worker.cli.progress import ProgressBar

    settings = load_settings()
    if cluster and (kubeconfig or context):
        raise InputError("give a cluster's name, or --kubeconfig and --context, but not both")
    configured = settings.cluster(cluster) if cluster else ClusterSettings("unnamed")
    if configured.report_format:
        remedy = f"remove its `publish` from {os.environ['BACKSCAN_CONFIG']} first"
        raise InputError(f"workers would publish in {cluster!r} again", remedy=remedy)
    from backscan.cluster.live.cluster import LiveCluster

    with closing(configured.connect() if cluster else LiveCluster(kubeconfig, context)) as live:
        removal = Removal(live, configured.reports_per_second or settings.writes_per_second)
        name, total = cluster or live.context_name, len(removal.reports)
        if total and not yes:
            confirm(f"Delete {counted(total, 'report')} from {name}?")
        with ProgressBar() as bar:
            removed = removal.perform(lambda done: bar.progress("Deleting", done, total))
    if cluster and not removal.gaps:
        forget_publishing(open_database(), cluster)
    terminal().line(f"deleted {counted(removed, 'report')} from {name}")
    complain(*(f"incomplete: {gap}" for gap in removal.gaps))
    leave(incomplete=bool(removal.gaps))
