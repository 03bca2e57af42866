"""Why a problem has ended, and whether that may be only a pause in a rollout."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlmodel import Session

from backscan.problems import rule_identity
from backscan.results import EXCEPTIONS_PROPERTY
from backscan_models.db import bulk
from backscan_models.results.shared_rows import SharedRows
from backscan_models.tables import Resolution

# A workload's key, a job's key and a rule's identity.
Subject = tuple[bytes, str, str]

_ENDED = """SELECT max(f.resolved_at), f.resolution, o.workload_key, f.verdict_id
    FROM objects o JOIN findings f ON f.object_key = o."key"
    WHERE o.workload_key {among} AND f.resolution IS NOT NULL
    GROUP BY f.resolution, o.workload_key, f.verdict_id"""
_MEMBERS = """SELECT DISTINCT workload_key, kind, set_id, dormant,
           kind = workload_kind AND name = workload_name
    FROM objects WHERE workload_key {among}"""


class Ending(NamedTuple):
    resolution: str
    is_final: bool = True


class _Member(NamedTuple):
    kind: str
    # None for an object that is gone.
    set_id: int | None
    dormant: bool
    is_workload: bool


def endings_of(
    session: Session, shared: SharedRows, kinds: Mapping[Subject, Collection[str]]
) -> dict[Subject, Ending]:
    """`kinds` has those of the objects that last broke each rule."""
    keys = {key for key, _, _ in kinds}
    ended = bulk.select_among(session, _ENDED, keys)
    members = defaultdict(list)
    for key, *fields in bulk.select_among(session, _MEMBERS, keys):
        members[key].append(_Member(*fields))
    set_ids = {each.set_id for listed in members.values() for each in listed if each.set_id}
    shared.load(session, set_ids, {row[3] for row in ended})
    last = {}
    for _, resolution, key, verdict_id in sorted(ended):
        _, revision, verdict = shared.stored_verdict(verdict_id)
        last[key, revision.job_key, rule_identity(verdict.rule)] = resolution

    def ending(subject: Subject) -> Ending:
        key, job_key, rule = subject
        if last.get(subject, Resolution.DELETED) != Resolution.DELETED:
            return Ending(last[subject])
        # A Deployment's pass says nothing of its Pods, which a webhook may have added to.
        successors = [
            each.verdict
            for kind, set_id, dormant, _ in members[key]
            if set_id and not dormant and kind in kinds[subject]
            if (entry := shared.results(set_id).entries.get(job_key))
            for each in entry.shared
            if rule_identity(each.verdict.rule) == rule
        ]
        if successors:
            is_excepted = any(EXCEPTIONS_PROPERTY in dict(e.properties) for e in successors)
            return Ending(Resolution.EXCEPTED if is_excepted else Resolution.FIXED)
        is_gone = any(
            each.is_workload and (not each.set_id or each.kind in kinds[subject])
            for each in members[key]
        )
        return Ending(Resolution.DELETED, is_final=is_gone)

    return {subject: ending(subject) for subject in kinds}
