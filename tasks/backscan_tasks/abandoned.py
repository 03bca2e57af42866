"""Ends the runs of commands that have died."""

import os
import socket
from datetime import timedelta

from sqlmodel import select

from backscan_models.database import Database
from backscan_models.tables import Run, RunStatus, Trigger, now
from backscan_tasks.finishing import fail_run

_LONGEST_SILENCE = timedelta(minutes=15)


def this_process() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def fail_abandoned_commands(database: Database) -> None:
    query = select(Run).where(Run.status == RunStatus.RUNNING, Run.trigger == Trigger.COMMAND)
    with database.reading() as session:
        abandoned = list(filter(_is_abandoned, session.exec(query)))
    for run in abandoned:
        fail_run(database, run.id, "the command was killed before it finished")


def _is_abandoned(run: Run) -> bool:
    host, _, pid = run.process.rpartition(":")
    if host == socket.gethostname() and os.name == "posix":
        try:
            os.kill(int(pid), 0)
        except ProcessLookupError:
            return True
        except PermissionError:
            pass
    return run.alive_at < now() - _LONGEST_SILENCE
