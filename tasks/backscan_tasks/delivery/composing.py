"""Turns what the outbox has marked into a message for each receiver that it concerns."""

import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import urlencode

from sqlmodel import Session

from backscan.objects import Json
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_cluster
from backscan_models.queries import outbox
from backscan_models.queries.freshness import ClusterState
from backscan_models.queries.outbox import Unsent
from backscan_models.queries.trust import stale_policies
from backscan_models.runs import records as runs
from backscan_models.tables import Announced, RunStatus, now
from backscan_tasks.audiences import Receiver, Topic
from backscan_tasks.delivery.plan_news import plan_news
from backscan_tasks.delivery.problem_news import admits, batches_of, news_of, summary_of
from backscan_tasks.settings import Settings

_DEFAULT_DASHBOARD = "http://127.0.0.1:8080"
_REMEMBERED_PLANS = 200
_SOUND = "complete"


def condition_of(state: ClusterState) -> str:
    """Empty until a scan of the whole cluster has ended."""
    if state.status is None:
        return ""
    if state.is_stale:
        return "stale"
    return _SOUND if state.status == RunStatus.COMPLETE else "incomplete"


def compose(database: Database, settings: Settings, cluster_id: int, state: ClusterState) -> bool:
    """The reading holds no lock, so it delays no scan. False if the news changed meanwhile."""
    moment = now()
    with database.reading() as session:
        unsent = outbox.unsent_of(session, cluster_id, moment)
        composer = _Composer(session, settings, cluster_id, state, unsent)
        messages = [
            (receiver.name, envelope(settings, state.cluster, receiver, body, moment))
            for receiver, body in composer.messages()
        ]
    with database.writing() as session:
        lock_cluster(session, cluster_id)
        if is_current := outbox.unsent_of(session, cluster_id, moment) == unsent:
            outbox.hand_over(session, unsent, composer.heard, messages)
    return is_current


def envelope(
    settings: Settings, cluster: str, receiver: Receiver, body: Json, moment: datetime
) -> Json:
    link = (settings.dashboard_url or _DEFAULT_DASHBOARD).rstrip("/")
    identity = {"id": str(uuid.uuid4()), "cluster": cluster, "time": moment.isoformat()}
    return (
        identity
        | {"new": [], "resolved": []}
        | body
        | {"link": link + _page(cluster, receiver, body)}
    )


def _page(cluster: str, receiver: Receiver, body: Json) -> str:
    if body["event"].startswith("plan"):
        return f"/plans/{body['plan']}" if body["plan"] else f"/runs/{body['run']}"
    if "counts" not in body:
        return "/"
    query = {"cluster": cluster}
    if receiver.owners and len(owners := {o for e in body["new"] for o in e["owners"]}) == 1:
        query["owner"] = owners.pop()
    if body["resolved"] and not body["new"]:
        query["state"] = "resolved"
    return f"/findings?{urlencode(query)}"


class _Composer:
    def __init__(
        self,
        session: Session,
        settings: Settings,
        cluster_id: int,
        state: ClusterState,
        unsent: Unsent,
    ) -> None:
        self._session, self._state, self._unsent = session, state, unsent
        self._receivers = [each for each in settings.notify if admits(each.clusters, state.cluster)]
        self.heard = Announced(
            cluster_id=cluster_id,
            is_summarised=unsent.is_summarised or unsent.scanned_at is not None,
            condition=condition_of(state),
            plans=unsent.plans,
        )

    def messages(self) -> Iterator[tuple[Receiver, Json]]:
        session, unsent, condition = self._session, self._unsent, self.heard.condition
        if self.heard.is_summarised and not unsent.is_summarised:
            rows = outbox.open_problem_rows(session, self.heard.cluster_id)
            for each in self._of("findings"):
                yield each, summary_of(session, each, rows) | {"status": condition or "incomplete"}
        for batch in batches_of(session, unsent):
            for each in self._of("findings"):
                yield from ((each, body) for body in news_of(session, each, batch))
        if condition and condition != (unsent.condition or _SOUND):
            reasons = self._reasons(condition)
            for each in self._of("clusters"):
                told = [] if each.is_narrowed else reasons
                yield each, {"event": f"cluster-{condition}", "status": condition, "reasons": told}
        for run_id in sorted(unsent.run_ids):
            for news in plan_news(session, run_id):
                if news.digest not in self.heard.plans:
                    self.heard.plans = [news.digest, *self.heard.plans][:_REMEMBERED_PLANS]
                    for each in self._of("plans"):
                        if body := news.message_for(each):
                            yield each, body

    def _of(self, topic: Topic) -> Sequence[Receiver]:
        return [each for each in self._receivers if topic in each.events]

    def _reasons(self, condition: str) -> list[str]:
        if condition == "stale":
            overdue = stale_policies(self._session, self.heard.cluster_id)
            return [f"policy {each.policy} has not run when it should have" for each in overdue[:5]]
        return (
            runs.gaps_of(self._session, self._state.last_run or 0)[:5]
            if condition != _SOUND
            else []
        )
