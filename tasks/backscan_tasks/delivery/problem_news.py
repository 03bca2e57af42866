"""The messages about problems that one receiver gets."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlmodel import Session

from backscan.objects import Json
from backscan.problems import rule_identity, severity_rank
from backscan.values.wildcards import wildcard_match
from backscan_models.db import bulk
from backscan_models.queries.outbox import Unsent, problem_rows
from backscan_models.queries.problem_details import with_details
from backscan_models.queries.severities import GRADES
from backscan_tasks.audiences import Receiver

# A webhook gets a larger batch in several messages. Any other message lists this many at most.
_SAMPLE = 100

Batch = dict[str, list[Any]]


def admits(patterns: Sequence[str] | None, value: str) -> bool:
    return patterns is None or any(wildcard_match(each, value) for each in patterns)


def batches_of(session: Session, unsent: Unsent) -> list[Batch]:
    """One, unless a problem has come and gone meanwhile: no batch has it as new and resolved."""
    batches: dict[int, Batch] = defaultdict(lambda: {"new": [], "resolved": []})
    turns = Counter[tuple[bytes, str, str]]()
    for row in problem_rows(session, unsent.opened | unsent.ended):
        subject = row.workload_key, row.job_key, rule_identity(row.rule)
        for side, ids in (("new", unsent.opened), ("resolved", unsent.ended)):
            if row.id in ids:
                batches[turns[subject]][side].append(row)
                turns[subject] += 1
    return list(batches.values())


def news_of(session: Session, receiver: Receiver, batch: Batch) -> Iterator[Json]:
    sides = {side: _chosen(receiver, rows) for side, rows in batch.items()}
    if receiver.webhook:
        entries = [(side, row) for side, rows in sides.items() for row in rows]
        for part in bulk.batches(entries):
            page = {side: [row for its, row in part if its == side] for side in sides}
            yield _message(session, receiver, "findings", page, bulk.BATCH)
    elif any(sides.values()):
        yield _message(session, receiver, "findings", sides, _SAMPLE)


def summary_of(session: Session, receiver: Receiver, rows: Sequence[Any]) -> Json:
    sides = {"new": _chosen(receiver, rows), "resolved": []}
    return _message(session, receiver, "summary", sides, _SAMPLE)


def _chosen(receiver: Receiver, rows: Sequence[Any]) -> list[Any]:
    """By workload, worst first. As with --fail-on, no severity counts as info."""
    least = (
        len(GRADES)
        if receiver.severity in (None, "info")
        else severity_rank(receiver.severity or "")
    )
    kept = [
        row
        for row in rows
        if row.rank <= least
        and admits(receiver.namespaces, row.namespace)
        and admits(receiver.policies, row.policy)
        and any(admits(receiver.owners, owner) for owner in row.owners.split(","))
    ]
    worst: dict[bytes, int] = {}
    for row in kept:
        worst[row.workload_key] = min(row.rank, worst.get(row.workload_key, row.rank))

    def order(row: Any) -> tuple[Any, ...]:
        workload = row.namespace, row.workload_kind, row.workload_name, row.workload_key
        return worst[row.workload_key], *workload, row.rank, row.policy, row.rule

    return sorted(kept, key=order)


def _message(session: Session, receiver: Receiver, event: str, sides: Batch, most: int) -> Json:
    message: Json = {"event": event}
    for side, rows in sides.items():
        problems = with_details(session, rows[:most])
        shown = (each.of_owners(lambda owner: admits(receiver.owners, owner)) for each in problems)
        message[side] = [
            e.to_json() | ({"resolution": None} if side == "new" else {}) for e in shown
        ]
    severities = Counter(GRADES[row.rank] for row in sides["new"])
    counts = {side: len(rows) for side, rows in sides.items()}
    by_severity = {grade: severities[grade] for grade in GRADES if severities[grade]}
    return message | {"counts": counts | {"severities": by_severity}}
