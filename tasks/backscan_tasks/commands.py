"""Runs that a command performs by itself, with the steps that workers use and no broker."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import NamedTuple

from backscan.cluster.protocol import Cluster
from backscan.errors import safe_description
from backscan_models import runs
from backscan_models.database import Database, DatabaseError, lock_cluster
from backscan_models.tables import Job, Run, Trigger, now
from backscan_tasks.abandoned import fail_abandoned_commands, this_process
from backscan_tasks.deployment import Deployment
from backscan_tasks.finishing import fail_run, finish
from backscan_tasks.opening import open_run
from backscan_tasks.policies.selection import Selection
from backscan_tasks.scope import RunScope

_SIGN_OF_LIFE = timedelta(minutes=1)


class ObjectSource(NamedTuple):
    name: str
    is_live: bool
    connect: Callable[[], Cluster]


@contextmanager
def command_run(
    database: Database,
    deployment: Deployment,
    source: ObjectSource,
    run: Run,
    selection: Selection,
    jobs: Sequence[Job],
) -> Iterator[RunScope]:
    """Opens a run, and ends it however the block is left. `scope.run` is then the ended run."""
    fail_abandoned_commands(database)
    with database.writing() as session:
        cluster = runs.ensure_cluster(session, source.name, live=source.is_live)
        lock_cluster(session, cluster.id)
        # Files that borrow a real cluster's name must not end its scheduled findings.
        selection.stored &= source.is_live == cluster.live
        run.cluster_id, run.trigger, run.process = cluster.id, Trigger.COMMAND, this_process()
        open_run(session, deployment, run, selection, jobs)
    try:
        scope = RunScope(database, deployment, run.id, source.connect, selection)
        try:
            yield scope
            scope.run = finish(scope)
        finally:
            scope.disconnect()
    except BaseException as error:
        with suppress(DatabaseError):
            fail_run(database, run.id, safe_description(error))
        raise


def show_life(scope: RunScope) -> None:
    if scope.run.alive_at < now() - _SIGN_OF_LIFE:
        with scope.writing() as session:
            session.get_one(Run, scope.run.id).alive_at = scope.run.alive_at = now()
