"""Keeps the store equal to the configured policy folders, once they are steady."""

import socket
import time
from collections.abc import Callable
from datetime import UTC, datetime

from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_documents
from backscan_models.queries.documents import store_digests
from backscan_models.tables import FolderState, Origin
from backscan_tasks.policy_store.folder_content import FolderContent, read_folders
from backscan_tasks.policy_store.removal import forget_removed_everywhere
from backscan_tasks.policy_store.status import reconcile
from backscan_tasks.policy_store.store import mirror
from backscan_tasks.settings import Settings

LONGEST_WAIT_SECONDS = 60
_POLL_SECONDS = 0.25
_REMEMBERED_CONTENTS = 50
RESTLESS = f"the policy folders kept changing for {LONGEST_WAIT_SECONDS} s, and were not read"


def sync_folders(
    database: Database, settings: Settings, on_wait: Callable[[], None] = lambda: None
) -> list[str]:
    """Waits for folders that have just changed. Returns why they could not be read, if so."""
    follower, deadline = FolderFollower(database), time.monotonic() + LONGEST_WAIT_SECONDS
    if not follower.follow(settings):
        on_wait()
        while not follower.follow(settings):
            if time.monotonic() > deadline:
                return [RESTLESS]
            time.sleep(_POLL_SECONDS)
    return []


def folders_have_changed(database: Database, settings: Settings) -> bool:
    """Whether they differ from what the store follows. Much cheaper than following them."""
    if not settings.policies:
        return False
    with database.reading() as session:
        state = session.get(FolderState, 1)
    return not state or state.digest != read_folders(settings.policies).digest


class FolderFollower:
    """Each machine has its own copy of the folders, and a late one must not revert the store.

    A scheduler `leads`: its first reading counts whatever came before, as after a rollback.
    """

    def __init__(self, database: Database, *, leads: bool = False) -> None:
        self._database = database
        self._leads = leads
        self._last_digest = ""
        self._in_step: tuple[object, ...] = ()

    def follow(self, settings: Settings) -> bool:
        """False, with nothing done, while the folders are not steady."""
        if not settings.policies:
            return True
        content = read_folders(settings.policies)
        is_steady = content.steady_for >= settings.steady_seconds
        if not is_steady and folders_have_changed(self._database, settings):
            return False
        with self._database.reading() as session:
            stored = session.get(FolderState, 1)
            given = content.documents, content.unread, is_steady, settings
            # As they are before following, so that a write in between is never passed over.
            seen = *given, stored and stored.digest, store_digests(session, "")
        if seen == self._in_step:
            return True
        source = f"{socket.gethostname()}:{':'.join(settings.policies)}"
        with self._database.writing() as session:
            lock_documents(session)
            state = session.get(FolderState, 1) or FolderState(source=source)
            changed = False
            if (
                content.digest != state.digest
                and is_steady
                and self._is_newer(content, source, state)
            ):
                state.replaced = [state.digest, *state.replaced][:_REMEMBERED_CONTENTS]
                state.digest, state.source = content.digest, source
                state.changed_at = datetime.fromtimestamp(content.changed_at, UTC)
                session.add(state)
            if content.digest == state.digest:
                changed = mirror(session, content.documents, Origin.FOLDER, unread=content.unread)
            if changed:
                reconcile(session, settings)
        self._leads, self._last_digest = False, content.digest
        if changed:
            forget_removed_everywhere(self._database, settings)
        self._in_step = () if changed else seen
        return True

    def _is_newer(self, content: FolderContent, source: str, state: FolderState) -> bool:
        if self._leads or source == state.source or self._last_digest == state.digest:
            return True
        is_later = content.changed_at > state.changed_at.timestamp()
        return is_later and content.digest not in state.replaced
