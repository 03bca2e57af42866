"""Whether a run has left a plan that waits, or one that has failed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlmodel import Session

from backscan.digests import digest_of
from backscan.objects import Json
from backscan_models.results.ownership import owners_of
from backscan_models.runs import records as runs
from backscan_models.runs.plans import changes_of
from backscan_models.tables import (
    Action,
    CanaryStatus,
    ChangeRow,
    ChangeStatus,
    PlanRow,
    Run,
    RunStatus,
)
from backscan_tasks.audiences import Receiver
from backscan_tasks.delivery.problem_news import admits

_WAITING = (ChangeStatus.PLANNED, ChangeStatus.SKIPPED)
_FAILED = (ChangeStatus.FAILED, ChangeStatus.REFUSED)


class PlanNews(NamedTuple):
    event: str
    run: Run
    # Those that the news is about. None of them, if it is about the whole plan.
    changes: Sequence[ChangeRow]
    owners: Mapping[bytes, str]
    reasons: Sequence[str] = ()

    @property
    def digest(self) -> str:
        """A failure to make any plan is told once a day."""
        return digest_of([self.event, self.run.plan_id or str(self.run.started_at.date())])

    def message_for(self, receiver: Receiver) -> Json | None:
        changes = [each for each in self.changes if self._concerns(receiver, each)]
        if receiver.is_narrowed and not changes:
            return None
        return {
            "event": self.event,
            "run": self.run.id,
            "plan": self.run.plan_id,
            "changes": dict(Counter(each.status for each in changes)),
            "policies": sorted({cause["policy"] for each in changes for cause in each.causes}),
            "holds": sorted({hold for each in changes for hold in each.holds}),
            "reasons": [] if receiver.is_narrowed else list(self.reasons[:5]),
        }

    def _concerns(self, receiver: Receiver, change: ChangeRow) -> bool:
        return (
            admits(receiver.namespaces, change.namespace)
            and admits(receiver.owners, self.owners.get(change.object_key or b"", ""))
            and any(admits(receiver.policies, cause["policy"]) for cause in change.causes)
        )


def plan_news(session: Session, run_id: int) -> list[PlanNews]:
    run = runs.get_run(session, run_id)
    plan = session.get(PlanRow, run.plan_id) if run.plan_id else None
    gaps = runs.gaps_of(session, run.id, "" if run.action == Action.APPLY else Action.PLAN)
    if plan is None:
        # A scan that fails altogether is news of its cluster.
        is_news = gaps and (run.status != RunStatus.FAILED or run.action != Action.SCAN)
        return [PlanNews("plan-failed", run, (), {}, gaps)] if is_news else []
    changes = changes_of(session, plan.id)
    owners = owners_of(session, {each.object_key for each in changes if each.object_key})
    failed = [each for each in changes if each.status in _FAILED]
    news = []
    if plan.canary == CanaryStatus.FAILED:
        news.append(PlanNews("plan-failed", run, changes, owners, ["its canary failed", *gaps]))
    elif failed or run.status == RunStatus.FAILED:
        reasons = list(dict.fromkeys([*gaps, *(each.reason for each in failed if each.reason)]))
        news.append(PlanNews("plan-failed", run, failed, owners, reasons))
    waiting = [each for each in changes if each.status in _WAITING]
    if waiting and run.action != Action.APPLY:
        news.append(PlanNews("plan-waits", run, waiting, owners))
    return news
