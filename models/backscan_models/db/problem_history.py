"""For migration 0002: works out workloads' keys and problems from the objects and findings."""

from collections import defaultdict, namedtuple
from collections.abc import Iterator
from functools import cache
from typing import Any

from sqlmodel import Session

from backscan.objects import Ref, api_group, qualified_name
from backscan.policies.roles import DocumentKey
from backscan.problems import Workload, rule_identity, severity_rank, written_rule
from backscan_models.db import bulk
from backscan_models.db.keys import key_prefix, kind_part, object_key, workload_key
from backscan_models.tables import ChangeRow, ObjectRow, ProblemRow
from backscan_models.tables.job_keys import job_key_of
from backscan_models.tables.problems import LONGEST_POLICY_NAME

_OBJECTS = """SELECT "key", cluster_id, api_version, kind, namespace, owner_key, workload_kind,
    workload_name FROM objects"""
_FINDINGS = """SELECT o.workload_key, o.workload_group, o.workload_kind, o.namespace,
       o.workload_name, o.cluster_id, p.action, p.kind, p.namespace, p.name, p.severity, v.rule,
       v.result, o.kind, o.dormant, f.first_seen, f.first_run, f.resolved_at, f.resolved_run,
       f.resolution
    FROM objects o JOIN findings f ON f.object_key = o."key"
    JOIN verdicts v ON v.id = f.verdict_id JOIN revisions p ON p.id = v.revision_id
    WHERE o.workload_key {among} ORDER BY f.first_run, f.id"""
_Finding = namedtuple(
    "_Finding",
    "workload_key workload_group workload_kind namespace workload_name cluster_id action "
    "policy_kind policy_namespace policy_name severity rule result kind dormant first_seen "
    "first_run resolved_at resolved_run resolution",
)
_cached_job_key = cache(job_key_of)
_COLUMNS = (
    *("workload_key", "workload_group", "workload_kind", "namespace", "workload_name"),
    *("cluster_id", "job_key", "policy", "rule", "state", "rank", "results", "kinds"),
    *("first_seen", "is_reopened", "opened_at", "resolved_at", "resolution", "final_at"),
)
_GROUPS = {
    **dict.fromkeys(("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"), "apps"),
    **dict.fromkeys(("CronJob", "Job"), "batch"),
}


def fill_problems(session: Session) -> None:
    for keys in bulk.batches(sorted(_fill_workload_keys(session))):
        subjects = defaultdict(list)
        for row in map(_Finding._make, bulk.select_among(session, _FINDINGS, keys)):
            subjects[row.workload_key, _job_key(row), rule_identity(row.rule)].append(row)
        rows = [row for findings in subjects.values() for row in _stretches(findings)]
        bulk.insert(session, ProblemRow, rows, columns=_COLUMNS)
    query = """SELECT r.cluster_id, h.api_version, h.kind, h.namespace, h.name, h.id
        FROM changes h JOIN runs r ON r.id = h.plan_id"""
    changes = session.connection().exec_driver_sql(query)
    keyed = [(object_key(cluster, Ref(*ref)), id) for cluster, *ref, id in changes]
    bulk.update(session, ChangeRow, ("object_key",), keyed)


def _fill_workload_keys(session: Session) -> set[bytes]:
    objects = {row[0]: row for row in session.connection().exec_driver_sql(_OBJECTS)}
    rows = []
    for key, top in objects.items():
        _, cluster, _, _, namespace, _, kind, name = top
        for _ in range(8):
            top = objects.get(top.owner_key, top)
        group = _GROUPS.get(kind, "") if top.owner_key else api_group(top.api_version)
        found = workload_key(cluster, Workload(group, kind, namespace, name))
        # Only a digest tells the group of a controller that was never scanned.
        guessed = (key_prefix(cluster, "apps", "ReplicaSet"), key_prefix(cluster, "batch", "Job"))
        if top.owner_key and not top.owner_key.startswith(guessed):
            part = kind_part(top.owner_key)
            found = found[: -len(part)] + part
        rows.append((found, group, key))
    for batch in bulk.batches(rows):
        bulk.update(session, ObjectRow, ("workload_key", "workload_group"), batch)
    return {row[0] for row in rows}


def _stretches(findings: list[Any]) -> Iterator[bulk.Row]:
    """Findings that overlap, or that follow each other within one run, are one stretch."""
    counted = [each for each in findings if _state(each) == "open"]
    stretches: list[list[Any]] = []
    until = 0.0
    for each in counted:
        if not stretches or each.first_run > until:
            stretches.append([])
        stretches[-1].append(each)
        until = max(until, each.resolved_run or float("inf"))
    for number, stretch in enumerate(stretches):
        if still_open := [each for each in stretch if not each.resolved_at]:
            facts, ending = _facts(still_open, "open"), (None, None, None)
        else:
            last = max(
                stretch, key=lambda each: (each.resolved_run, each.resolution, each.resolved_at)
            )
            facts, ending = (
                _facts(stretch, "resolved"),
                (last.resolved_at, last.resolution, last.resolved_at),
            )
        yield *facts, counted[0].first_seen, number > 0, stretch[0].first_seen, *ending
    aside = [each for each in findings if not each.resolved_at]
    if aside and until != float("inf"):
        state = max(map(_state, aside))
        yield (
            *_facts(aside, state),
            aside[0].first_seen,
            False,
            aside[0].first_seen,
            None,
            None,
            None,
        )


def _state(finding: Any) -> str:
    is_waiting = finding.action == "plan" and finding.result != "error"
    return "dormant" if finding.dormant else "waiting" if is_waiting else "open"


def _job_key(finding: Any) -> str:
    policy = DocumentKey("", finding.policy_kind, finding.policy_namespace, finding.policy_name)
    return _cached_job_key(finding.action, policy)


def _facts(findings: list[Any], state: str) -> bulk.Row:
    last = findings[-1]
    return (
        *last[: _Finding._fields.index("action")],
        _job_key(last),
        qualified_name(last.policy_namespace, last.policy_name)[:LONGEST_POLICY_NAME],
        max(written_rule(each.rule) for each in findings),
        state,
        severity_rank(last.severity),
        ",".join(sorted({each.result for each in findings})),
        ",".join(sorted({each.kind for each in findings})),
    )
