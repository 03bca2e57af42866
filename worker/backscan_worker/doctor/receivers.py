"""Checks each receiver's address and backlog. It sends nothing."""

from collections.abc import Iterator
from datetime import timedelta

from backscan.errors import InputError
from backscan.text import counted
from backscan_models.db.connection import Session
from backscan_models.queries.outbox import backlogs
from backscan_models.tables import now
from backscan_tasks.delivery.senders import sender_for
from backscan_tasks.settings import Settings
from backscan_worker.doctor.checks import Check, CheckStatus, failure

_PATIENCE = timedelta(minutes=1)


def check_receivers(session: Session, settings: Settings) -> Iterator[Check]:
    waiting = backlogs(session)
    for receiver in settings.notify:
        name, backlog = receiver.name, waiting.get(receiver.name)
        try:
            sender_for(receiver)
        except InputError as error:
            yield failure("notify", error, "correct the address")
            continue
        if backlog and (backlog.problem or backlog.since < now() - _PATIENCE):
            message = (
                f"{name} has a backlog of {counted(backlog.messages, 'message')} since "
                f"{backlog.since:%Y-%m-%d %H:%M:%S}Z: {backlog.problem or 'none has been tried'}"
            )
            remedy = f"see that a worker runs, and try `backscan notify test {name}`"
            yield Check("notify", CheckStatus.WARNING, message, remedy)
        else:
            yield Check("notify", CheckStatus.OK, f"{name} has no backlog")
