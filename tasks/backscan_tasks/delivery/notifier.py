"""Empties the outbox. Any number of processes may do so at once."""

import threading
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import structlog

from backscan.errors import BackscanError, safe_description
from backscan_models.db.connection import Database
from backscan_models.queries import outbox
from backscan_models.queries.freshness import cluster_states
from backscan_models.tables import Message, now
from backscan_tasks.audiences import Receiver
from backscan_tasks.delivery.composing import compose, condition_of
from backscan_tasks.delivery.senders import TIMEOUT_SECONDS, DeliveryError, Sender, sender_for
from backscan_tasks.settings import Settings

NOTIFY_SECONDS = 1

_LEASE = timedelta(seconds=3 * TIMEOUT_SECONDS)
_LONGEST_PAUSE_SECONDS = 300
# A cluster turns stale by the clock alone.
_REVIEW_SECONDS = 15
# News that this process has no receiver for is left this long, for one with newer settings.
_UNWANTED_AFTER = timedelta(hours=1)

log = structlog.get_logger()


def pause_after(attempts: int) -> timedelta:
    return timedelta(seconds=min(2 ** min(attempts, 16), _LONGEST_PAUSE_SECONDS))


class Notifier:
    """Each receiver has a thread while it has messages, so a silent one holds up no other."""

    def __init__(self, database: Database, settings: Callable[[], Settings]) -> None:
        self._database, self._settings = database, settings
        self._threads: dict[str, threading.Thread] = {}
        self._reviewed: tuple[Any, float] = (None, 0.0)

    def tick(self) -> None:
        settings = self._settings()
        try:
            self._compose(settings)
        finally:
            self._start_sending(settings)

    def join(self) -> None:
        for thread in self._threads.values():
            thread.join()

    def _compose(self, settings: Settings) -> None:
        configured = {each.name for each in settings.clusters} if settings.notify else set()
        with self._database.reading() as session:
            with_news = outbox.clusters_with_news(session, now()) if configured else set()
            unwanted = outbox.clusters_with_news(session, now() - _UNWANTED_AFTER)
            activity = outbox.run_activity(session) if configured else None
            last_activity, until = self._reviewed
            is_due = activity and (activity != last_activity or time.monotonic() > until)
            if not (with_news or unwanted or is_due):
                return
            states = {each.cluster: each for each in cluster_states(session)}
            ids, heard = outbox.cluster_ids(session, states), outbox.announced_clusters(session)
        is_done = True
        for name, id in ids.items():
            known, state = heard.get(id), states[name]
            is_known = known and known.is_summarised and known.condition == condition_of(state)
            if name in configured and (id in with_news or not is_known):
                is_done &= compose(self._database, settings, id, state)
            elif id in unwanted:
                compose(self._database, Settings(), id, state)
        if is_done:
            self._reviewed = activity, time.monotonic() + _REVIEW_SECONDS

    def _start_sending(self, settings: Settings) -> None:
        for receiver in settings.notify:
            thread = self._threads.get(receiver.name)
            if not (thread and thread.is_alive()) and self._next(receiver):
                thread = threading.Thread(target=self._drain, args=[receiver], daemon=True)
                self._threads[receiver.name] = thread
                thread.start()

    def _next(self, receiver: Receiver) -> Message | None:
        with self._database.reading() as session:
            return outbox.next_message(session, receiver.name)

    def _drain(self, receiver: Receiver) -> None:
        try:
            # Before any lease: another process may have the variable that this one lacks.
            send = sender_for(receiver)
            while message := self._next(receiver):
                with self._database.writing() as session:
                    if not outbox.lease(session, message, _LEASE):
                        return
                self._attempt(send, message)
        except Exception as error:
            log.error("cannot notify", receiver=receiver.name, reason=safe_description(error))

    def _attempt(self, send: Sender, message: Message) -> None:
        try:
            send(message.body)
        except BackscanError as error:
            is_refused = isinstance(error, DeliveryError) and error.is_refusal
            pause = pause_after(message.attempts + 1)
            with self._database.writing() as session:
                outbox.put_off(session, message, pause, str(error), is_refused=is_refused)
            log.warning("message not delivered", receiver=message.receiver, reason=str(error))
        else:
            with self._database.writing() as session:
                outbox.remove(session, message)
            log.info("message delivered", receiver=message.receiver, about=message.body["event"])
