"""Findings as they stood at an earlier time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, exists, func, or_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, select

from backscan.objects import Ref
from backscan.problems import rule_identity
from backscan.reports.heading import Heading
from backscan.results import Report, Result
from backscan.violations import Extent, extent_of, has_spread
from backscan_models.db import bulk
from backscan_models.queries.current_results import ResultFilter
from backscan_models.results.object_results import StoredVerdict
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import (
    Action,
    ClusterRow,
    EarlierVerdict,
    Finding,
    ObjectRow,
    Ownership,
    Run,
    RunStatus,
    now,
)

# A workload's key, a job's key and a rule's identity.
ProblemKey = tuple[bytes, str, str]


class _Past(NamedTuple):
    ref: Ref
    row: Any
    stored: StoredVerdict

    @property
    def problem(self) -> ProblemKey:
        _, revision, verdict = self.stored
        return self.row.workload_key, revision.job_key, rule_identity(verdict.rule)


def past_reports(
    session: Session,
    cluster: ClusterRow,
    moment: datetime,
    wanted: ResultFilter,
    *,
    name_cluster: bool = False,
) -> Iterator[Report]:
    """As `stored_reports`, with no passes or skips: those have no history."""
    conditions = [
        col(column).in_(values)
        for column, values in (
            (ObjectRow.namespace, wanted.namespaces),
            (Ownership.owner, wanted.owners),
        )
        if values
    ]
    findings = _findings_at(session, cluster.id, moment, conditions)
    for (ref, uid, owner), own in groupby(findings, lambda e: (e.ref, e.row.uid, e.row.owner)):
        added = (("cluster", cluster.name if name_cluster else ""), ("owner", owner or ""))
        extra = tuple(each for each in added if each[1])
        said = sorted((each.stored.revision.info, each.stored.verdict) for each in own)
        if judgements := tuple(
            (policy, verdict._replace(properties=verdict.properties + extra))
            for policy, verdict in filter(wanted.admits, said)
        ):
            yield Report(ref, uid, judgements)


def past_heading(
    session: Session, clusters: Sequence[ClusterRow], moment: datetime, keep_findings_days: int
) -> Heading:
    """Goes by each cluster's last whole scan up to then."""
    when, gaps, scans = f"{moment:%Y-%m-%d %H:%M:%S} UTC", [], {}
    if moment < now() - timedelta(days=keep_findings_days):
        gaps.append(f"findings that ended over {keep_findings_days:,} days ago are not kept")
    for cluster in clusters:
        query = select(Run).where(
            Run.cluster_id == cluster.id,
            Run.action == Action.SCAN,
            Run.namespace == "",
            ~col(Run.catches_up),
            col(Run.finished_at) <= moment,
        )
        scan = scans[cluster.name] = session.exec(
            query.order_by(col(Run.id).desc()).limit(1)
        ).first()
        if scan is None:
            gaps.append(f"no whole scan of {cluster.name} up to {when} is remembered")
        elif scan.status != RunStatus.COMPLETE:
            gaps.append(f"the last scan of {cluster.name} by then, run {scan.id}, is {scan.status}")
    run = {
        "id": max((each.id for each in scans.values() if each), default=0),
        "status": str(RunStatus.PARTIAL if gaps else RunStatus.COMPLETE),
        "cluster": ", ".join(scans),
        "asOf": moment.isoformat(),
    }
    note = f"these are the findings as of {when}; passes and skips have no history"
    times = {name: scan.finished_at if scan else None for name, scan in scans.items()}
    return Heading(run, moment, tuple(gaps), (note,), scanned_at=times)


def spread_between(
    session: Session, cluster_id: int, earlier: datetime, later: datetime
) -> dict[ProblemKey, Result]:
    """The problems that stood at both times and have reached another container or field."""
    start, end = sorted((earlier, later))
    finding, its_object, version = aliased(Finding), aliased(ObjectRow), aliased(EarlierVerdict)
    touched = (
        select(its_object.workload_key)
        .join(finding, col(finding.object_key) == its_object.key)
        .where(
            finding.cluster_id == cluster_id,
            or_(
                col(finding.first_seen).between(start, end),
                col(finding.resolved_at).between(start, end),
                exists().where(
                    col(version.finding_id) == finding.id,
                    col(version.replaced_at).between(start, end),
                ),
            ),
        )
    )
    chosen = [col(ObjectRow.workload_key).in_(touched)]
    # By kind, or an old ReplicaSet would vouch for what its Deployment has gone back to.
    known: dict[tuple[ProblemKey, str], Extent] = defaultdict(Extent)
    for each in _findings_at(session, cluster_id, earlier, chosen):
        known[each.problem, each.ref.kind] |= extent_of(each.stored.verdict)
    spread: dict[ProblemKey, Result] = {}
    for each in _findings_at(session, cluster_id, later, chosen):
        _, revision, verdict = each.stored
        before = known.get((each.problem, each.ref.kind))
        is_better_example = each.problem not in spread or each.ref.kind == each.row.workload_kind
        if before is not None and is_better_example and has_spread(before, extent_of(verdict)):
            spread[each.problem] = Result(revision.info, verdict, each.ref)
    return spread


def _findings_at(
    session: Session, cluster_id: int, moment: datetime, conditions: Sequence[ColumnElement[bool]]
) -> Iterator[_Past]:
    then = (
        select(EarlierVerdict.verdict_id)
        .where(EarlierVerdict.finding_id == Finding.id, EarlierVerdict.replaced_at > moment)
        .order_by(col(EarlierVerdict.replaced_at))
        .limit(1)
    )
    verdict_id = func.coalesce(then.scalar_subquery(), Finding.verdict_id).label("verdict_id")
    names = (ObjectRow.api_version, ObjectRow.kind, ObjectRow.namespace, ObjectRow.name)
    more: list[Any] = [
        ObjectRow.uid,
        ObjectRow.workload_key,
        ObjectRow.workload_kind,
        Ownership.owner,
    ]
    ended = col(Finding.resolved_at)
    query: Select[*tuple[Any, ...]] = (
        Select(*map(col, names), *more, verdict_id)
        .join_from(Finding, ObjectRow, col(Finding.object_key) == ObjectRow.key)
        .outerjoin(Ownership, col(Ownership.key) == ObjectRow.key)
        .where(col(Finding.cluster_id) == cluster_id, col(Finding.first_seen) <= moment)
        .where(or_(ended.is_(None), ended > moment), *conditions)
        .order_by(ObjectRow.namespace, ObjectRow.kind, ObjectRow.name, ObjectRow.api_version)
        .execution_options(yield_per=bulk.BATCH)
    )
    shared = SharedRows()
    for rows in session.connection().execute(query).partitions():
        shared.load(session, (), {row.verdict_id for row in rows})
        yield from [
            _Past(Ref(*row[:4]), row, shared.stored_verdict(row.verdict_id)) for row in rows
        ]
