"""Takes a run through its steps in this process, as commands do. It needs no broker."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from backscan.cluster.protocol import Cluster
from backscan.errors import safe_description
from backscan_models.db.connection import Database, DatabaseError
from backscan_models.db.locks import lock_cluster
from backscan_models.runs import leases, records as runs
from backscan_models.tables import Job, Run, Trigger
from backscan_tasks.cluster_identity import OtherClusterError
from backscan_tasks.pipeline.process_pool import judge_chunks
from backscan_tasks.pipeline.renewal import renewing
from backscan_tasks.pipeline.steps import Step, StepName, Steps, Watcher, first_step
from backscan_tasks.policy_store.selection import Selection
from backscan_tasks.runs.lifecycle import LOCAL_STEP, fail_abandoned_commands, fail_run, open_run
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.chunks import LocalChunks
from backscan_tasks.settings import Settings

# Long, since nobody takes over from a command, and a laptop may doze.
_LEASE = timedelta(minutes=15)


class ObjectSource(NamedTuple):
    name: str
    is_live: bool
    connect: Callable[[], Cluster]


def run_locally(
    database: Database,
    settings: Callable[[], Settings],
    source: ObjectSource,
    spec: RunSpec,
    selection: Selection,
    jobs: Sequence[Job],
    watcher: Watcher,
) -> Run:
    """Returns the ended run. Whatever makes it fail is recorded, and raised."""
    fail_abandoned_commands(database)
    with database.writing() as session:
        cluster = runs.ensure_cluster(session, source.name, live=source.is_live)
        lock_cluster(session, cluster.id)
        # Files that borrow a real cluster's name must not end its scheduled findings.
        selection.stored &= source.is_live == cluster.live
        run = open_run(session, settings(), cluster.id, spec, selection, jobs, Trigger.COMMAND)
        leases.enqueue(session, run.id, [(LOCAL_STEP, 0)])
        lease = leases.claim(session, run.id, [LOCAL_STEP], _LEASE)
        policies = RunPolicies(session, run, selection)
    assert lease, "nobody else can have seen the step"
    try:
        writer, chunks = RunWriter(database, lease), LocalChunks()
        steps = Steps(writer, policies, source.connect, settings, chunks, watcher)
        try:
            _drive(steps, deque([first_step(spec)]))
        finally:
            steps.disconnect()
    except BaseException as error:
        with suppress(DatabaseError):
            is_own_cluster = not isinstance(error, OtherClusterError)
            fail_run(database, run.id, safe_description(error), covers=is_own_cluster)
        raise
    return writer.run


def _drive(steps: Steps, waiting: deque[Step]) -> None:
    def go_on(done: Step) -> None:
        if done.name is not StepName.FINISH:
            with steps.writer.transaction() as session:
                waiting.extend(steps.following(session, done))

    while waiting:
        if waiting[0].name is StepName.JUDGE:
            judging = [each for each in waiting if each.name is StepName.JUDGE]
            answers = judge_chunks(steps, [each.subject for each in judging])
            for done, judged in enumerate(answers, 1):
                steps.watcher.judged(judged)
                steps.watcher.progress(f"Judging {judged.type}", done, len(judging))
                go_on(waiting.popleft())
        else:
            with renewing(steps.writer.database, steps.writer.lease):
                steps.perform(step := waiting.popleft())
            go_on(step)
