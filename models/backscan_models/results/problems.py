"""Keeps problems in step with findings. Callers hold the cluster's lock.

Writers of results mark the workloads that they touch, and only those are worked out again, when
the run ends: by then the old Pods and the new have both been seen.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan.problems import rule_identity, severity_rank, written_rule
from backscan.results import UNPLANNED, Outcome
from backscan_models.db import bulk
from backscan_models.results.object_results import Revision
from backscan_models.results.problem_endings import Ending, Subject, endings_of
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import (
    Action,
    Announced,
    ChangedWorkload,
    ClusterRow,
    ObjectRow,
    ProblemRow,
    ProblemState,
    Run,
)
from backscan_models.tables.problems import LONGEST_POLICY_NAME

# Enough for a Pod, its ReplicaSet, its Deployment and an operator's object above that.
OWNER_LEVELS = 4

_WORKLOAD_COLUMNS = ("workload_key", "workload_group", "workload_kind", "workload_name")
_MISPLACED = """SELECT o.workload_key, p.workload_key, p.workload_group, p.workload_kind,
           p.workload_name, o."key"
    FROM objects o JOIN objects p ON p."key" = o.owner_key
    WHERE o.workload_key {among} AND o.workload_key <> p.workload_key"""
_FINDINGS = """SELECT o.workload_key, f.verdict_id, o.dormant, o.kind, w.owner, min(f.first_seen)
    FROM objects o JOIN findings f ON f.object_key = o."key"
    LEFT JOIN ownership w ON w."key" = o."key"
    WHERE o.workload_key {among} AND f.resolution IS NULL
    GROUP BY o.workload_key, f.verdict_id, o.dormant, o.kind, w.owner"""
_NAMES = """SELECT workload_key, max(workload_group), max(workload_kind), max(namespace),
           max(workload_name)
    FROM objects WHERE workload_key {among} GROUP BY workload_key"""


class _Facts(NamedTuple):
    """The columns that follow from the open findings."""

    state: str
    policy: str
    rule: str
    rank: int
    results: str
    kinds: str
    owners: str


class _Stored(NamedTuple):
    id: int
    facts: _Facts
    first_seen: Any
    final_at: Any


class _Seen(msgspec.Struct, gc=False):
    """What some findings of one problem have in common."""

    facts: _Facts
    first_seen: Any


def mark_changed(session: Session, run_id: int, workload_keys: Iterable[bytes]) -> None:
    bulk.insert(session, ChangedWorkload, [(run_id, key) for key in sorted(workload_keys)])


def settle_problems(session: Session, run: Run, moment: datetime) -> None:
    marked = col(ChangedWorkload.run_id) == run.id
    keys = set(session.exec(select(ChangedWorkload.workload_key).where(marked)))
    if not keys:
        return
    session.exec(delete(ChangedWorkload).where(marked))
    keys |= _inherit_workloads(session, keys)
    settler = _Settler(session, run.cluster_id, moment)
    for batch in bulk.batches(sorted(keys)):
        settler.settle(batch)


def joined(values: Iterable[str]) -> str:
    return ",".join(sorted(set(values) - {""}))


def _inherit_workloads(session: Session, keys: Collection[bytes]) -> set[bytes]:
    """Files objects under their controllers' workloads. Returns the workloads that it changed."""
    changed: set[bytes] = set()
    for _ in range(OWNER_LEVELS):
        rows = bulk.select_among(session, _MISPLACED, keys)
        bulk.update(session, ObjectRow, _WORKLOAD_COLUMNS, [row[1:] for row in rows])
        keys = {key for row in rows for key in row[:2]}
        changed |= keys
    return changed


class _Settler:
    def __init__(self, session: Session, cluster_id: int, moment: datetime) -> None:
        self._session, self._cluster_id, self._shared = session, cluster_id, SharedRows()
        grace = timedelta(seconds=session.get_one(ClusterRow, cluster_id).rollout_seconds)
        self._now: Any = bulk.timestamp(session, moment)
        self._after_grace = bulk.timestamp(session, moment + grace)
        announced = session.get(Announced, cluster_id)
        self._described = cache(_described)
        self._tells = bool(announced and announced.is_summarised)

    def settle(self, keys: Sequence[bytes]) -> None:
        session, present, stored = self._session, self._present(keys), self._stored(keys)
        opened, changed, resumed, gone = [], [], [], []
        ending: dict[Subject, _Stored] = {}
        for subject in {**present, **stored}:
            seen, rows = present.get(subject), stored.get(subject, ())
            aside = next((each for each in rows if _is_aside(each.facts)), None)
            last = next((each for each in reversed(rows) if not _is_aside(each.facts)), None)
            is_open = last is not None and last.facts.state == ProblemState.OPEN
            may_return = last is not None and not is_open and last.final_at > self._now
            if seen and not _is_aside(seen.facts):
                if last and may_return:
                    resumed.append((*seen.facts, None, None, None, False, last.id))
                elif not (last and is_open):
                    opened.append((subject, seen, last))
                elif last.facts != seen.facts:
                    changed.append((*seen.facts, last.id))
            elif last and (is_open or may_return):
                ending[subject] = last
            if seen and _is_aside(seen.facts) and not aside:
                opened.append((subject, seen, None))
            elif seen and aside and _is_aside(seen.facts):
                changed += [(*seen.facts, aside.id)] if aside.facts != seen.facts else []
            elif aside:
                gone.append(aside.id)
        self._insert(opened)
        bulk.update(session, ProblemRow, _Facts._fields, changed)
        cleared = ("resolved_at", "resolution", "final_at", "is_ending_unsent")
        bulk.update(session, ProblemRow, (*_Facts._fields, *cleared), resumed)
        self._end(ending)
        for batch in bulk.batches(gone):
            session.exec(delete(ProblemRow).where(col(ProblemRow.id).in_(batch)))

    def _present(self, keys: Sequence[bytes]) -> dict[Subject, _Seen]:
        rows = bulk.select_among(self._session, _FINDINGS, keys)
        verdict_ids = {row[1] for row in rows}
        self._shared.load(self._session, (), verdict_ids)
        described = {id: self._describe(id) for id in verdict_ids}
        # Few facts are distinct, however many workloads there are.
        facts_of, merged = cache(_facts), cache(_merged)
        present: dict[Subject, _Seen] = {}
        for key, verdict_id, dormant, kind, owner, first_seen in rows:
            job_key, identity, of_verdict = described[verdict_id]
            facts = facts_of(of_verdict, dormant, kind, owner)
            if other := present.get(subject := (key, job_key, identity)):
                if facts.state == other.facts.state:
                    facts = merged(facts, other.facts)
                    first_seen = min(first_seen, other.first_seen)
                elif _PRECEDENCE.index(other.facts.state) < _PRECEDENCE.index(facts.state):
                    continue
            present[subject] = _Seen(facts, first_seen)
        return present

    def _describe(self, verdict_id: int) -> tuple[str, str, _Facts]:
        _, revision, (rule, outcome, _, properties) = self._shared.stored_verdict(verdict_id)
        return self._described(revision, rule, outcome, UNPLANNED in properties)

    def _stored(self, keys: Sequence[bytes]) -> dict[Subject, list[_Stored]]:
        """Oldest first."""
        states = ", ".join(f"'{each}'" for each in ProblemState)
        query = f"""SELECT id, workload_key, job_key, first_seen, final_at,
                {", ".join(_Facts._fields)}
            FROM problems WHERE state IN ({states}) AND cluster_id = {self._cluster_id}
            AND workload_key {{among}}"""
        stored = defaultdict(list)
        for id, key, job_key, *rest in sorted(bulk.select_among(self._session, query, keys)):
            facts = _Facts(*rest[2:])
            stored[key, job_key, rule_identity(facts.rule)].append(_Stored(id, facts, *rest[:2]))
        return stored

    def _insert(self, opened: Sequence[tuple[Subject, _Seen, _Stored | None]]) -> None:
        keys = {subject[0] for subject, _, _ in opened}
        names = {row[0]: row for row in bulk.select_among(self._session, _NAMES, keys)}
        columns = (
            *("workload_key", "workload_group", "workload_kind", "namespace", "workload_name"),
            *("cluster_id", "job_key", *_Facts._fields, "first_seen", "is_reopened", "opened_at"),
            *("is_opening_unsent", "is_ending_unsent"),
        )
        rows = [
            (
                *names[key],
                self._cluster_id,
                job_key,
                *seen.facts,
                (earlier or seen).first_seen,
                earlier is not None,
                self._now,
                self._tells and seen.facts.state == ProblemState.OPEN,
                False,
            )
            for (key, job_key, _), seen, earlier in opened
        ]
        bulk.insert(self._session, ProblemRow, rows, columns=columns)

    def _end(self, ending: dict[Subject, _Stored]) -> None:
        """One that has ended for now becomes final early, if a successor has turned up."""
        kinds = {subject: each.facts.kinds.split(",") for subject, each in ending.items()}
        ended, confirmed = [], []
        for subject, why in endings_of(self._session, self._shared, kinds).items():
            row = ending[subject]
            if row.facts.state == ProblemState.OPEN:
                state = ProblemState.RESOLVED.value
                ended.append((state, self._now, self._tells, *self._outcome(why), row.id))
            elif why.is_final:
                confirmed.append((*self._outcome(why), row.id))
        outcome = ("resolution", "final_at")
        columns = ("state", "resolved_at", "is_ending_unsent", *outcome)
        bulk.update(self._session, ProblemRow, columns, ended)
        bulk.update(self._session, ProblemRow, outcome, confirmed)

    def _outcome(self, why: Ending) -> tuple[str, Any]:
        return str(why.resolution), self._now if why.is_final else self._after_grace


_PRECEDENCE = (ProblemState.OPEN, ProblemState.WAITING, ProblemState.DORMANT)


def _is_aside(facts: _Facts) -> bool:
    return facts.state in _PRECEDENCE[1:]


def _described(
    revision: Revision, rule: str, outcome: Outcome, is_unplanned: bool
) -> tuple[str, str, _Facts]:
    """A finding's job, its rule's identity, and the facts that do not depend on its object."""
    waits = revision.action == Action.PLAN and outcome is not Outcome.ERROR and not is_unplanned
    state = ProblemState.WAITING if waits else ProblemState.OPEN
    policy = revision.info.qualified_name[:LONGEST_POLICY_NAME]
    rank = severity_rank(revision.info.severity)
    facts = _Facts(state.value, policy, written_rule(rule), rank, outcome.value, "", "")
    return revision.job_key, rule_identity(rule), facts


def _facts(of_verdict: _Facts, dormant: bool, kind: str, owner: str | None) -> _Facts:
    state = ProblemState.DORMANT.value if dormant else of_verdict.state
    return of_verdict._replace(state=state, kinds=kind, owners=owner or "")


def _merged(a: _Facts, b: _Facts) -> _Facts:
    """They are in one state."""
    lists = [
        x if x == y else joined(f"{x},{y}".split(",")) for x, y in zip(a[4:], b[4:], strict=True)
    ]
    return _Facts(a.state, a.policy, max(a.rule, b.rule), min(a.rank, b.rank), *lists)
