"""Counts a cluster's results, all of them or those of some objects."""

from collections import Counter
from collections.abc import Collection

from sqlalchemy import ColumnElement, delete, func
from sqlmodel import Session, col, select

from backscan.results import UNPLANNED, Outcome
from backscan_models.db import bulk
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.tables import Action, Finding, ObjectRow, RevisionRow, Tally, VerdictRow

# The result of a mutating rule whose change has not been applied.
WAITING = "waiting"

# By result and severity.
Counts = Counter[tuple[str, str]]


def count_cluster(session: Session, cluster_id: int) -> Counts:
    objects = starts_with(ObjectRow.key, key_prefix(cluster_id))
    return _count(session, objects, col(Finding.cluster_id) == cluster_id)


def count_objects(session: Session, keys: Collection[bytes]) -> Counts:
    counts: Counts = Counter()
    for batch in bulk.batches(keys):
        counts += _count(session, col(ObjectRow.key).in_(batch), col(Finding.object_key).in_(batch))
    return counts


def stored_counts(session: Session, run_id: int) -> Counts:
    rows = session.exec(select(Tally).where(Tally.run_id == run_id))
    return Counter({(row.result, row.severity): row.count for row in rows})


def store_counts(session: Session, run_id: int, counts: Counts) -> None:
    always = {(Outcome.PASS.value, ""): 0, (Outcome.SKIP.value, ""): 0}
    session.exec(delete(Tally).where(col(Tally.run_id) == run_id))
    bulk.insert(session, Tally, [(run_id, *key, count) for key, count in (always | counts).items()])


def _count(session: Session, objects: ColumnElement[bool], findings: ColumnElement[bool]) -> Counts:
    active = col(ObjectRow.dormant).is_(False)
    sums = select(func.sum(ObjectRow.pass_count), func.sum(ObjectRow.skip_count))
    passes, skips = session.exec(sums.where(objects, active)).one()
    is_unplanned = col(VerdictRow.properties).contains('"{}":"{}"'.format(*UNPLANNED))
    # Many findings share a verdict, which is then looked up once.
    by_verdict = (
        select(Finding.verdict_id, func.count().label("findings"))
        .join(ObjectRow, col(ObjectRow.key) == Finding.object_key)
        .where(findings, col(Finding.resolved_at).is_(None), active)
        .group_by(col(Finding.verdict_id))
        .subquery()
    )
    total = func.sum(by_verdict.c.findings)
    open_findings = session.connection().execute(
        select(RevisionRow.action, VerdictRow.result, RevisionRow.severity, total)
        .add_columns(total.filter(is_unplanned))
        .select_from(by_verdict)
        .join(VerdictRow, col(VerdictRow.id) == by_verdict.c.verdict_id)
        .join(RevisionRow, col(RevisionRow.id) == VerdictRow.revision_id)
        .group_by(RevisionRow.action, VerdictRow.result, RevisionRow.severity)
    )
    counts = Counter({(Outcome.PASS.value, ""): int(passes or 0)})
    counts[Outcome.SKIP.value, ""] = int(skips or 0)
    for action, result, severity, summed, unplanned in open_findings:
        count, without_change = int(summed), int(unplanned or 0)
        waits = action == Action.PLAN and result != Outcome.ERROR
        waiting = count - without_change if waits else 0
        counts += Counter({(WAITING, severity): waiting, (result, severity): count - waiting})
    return counts
