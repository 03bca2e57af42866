"""The stored resourceVersions. Writers hold the cluster's lock."""

from typing import NamedTuple

from sqlalchemy import delete
from sqlmodel import Session, col, select

from backscan_models.tables import Refresh, Run, TriggerObject, Watch


class WatchKey(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    is_for_triggers: bool = False


def watches_of(session: Session, cluster_id: int) -> dict[WatchKey, Watch]:
    rows = session.exec(select(Watch).where(Watch.cluster_id == cluster_id))
    return {
        WatchKey(row.api_version, row.kind, row.namespace, row.is_for_triggers): row for row in rows
    }


def find_watch(session: Session, cluster_id: int, key: WatchKey) -> Watch | None:
    return session.get(Watch, (cluster_id, *key))


def new_watch(session: Session, cluster_id: int, key: WatchKey) -> Watch:
    session.add(row := Watch(cluster_id=cluster_id, **key._asdict()))
    return row


def ensure_refresh(session: Session, cluster_id: int) -> Refresh:
    if not (row := session.get(Refresh, cluster_id)):
        session.add(row := Refresh(cluster_id=cluster_id))
    return row


def note_listed(session: Session, run: Run, key: WatchKey, version: str, earlier: str) -> None:
    """`earlier` is the version that was stored when the listing began.

    A scan never moves a watch on. It may have only some of the policies, and it yields objects to
    catch-ups that saw them before it did, so the events up to its listing are still owed.
    """
    row = find_watch(session, run.cluster_id, key)
    if run.catches_up:
        if row:
            row.next_version = version
        return
    row = row or new_watch(session, run.cluster_id, key)
    # After etcd is restored, a watch from the old version would wait in silence.
    has_gone_back = version.isdecimal() and earlier.isdecimal() and int(version) < int(earlier)
    if has_gone_back:
        row.resource_version, row.next_version = version, ""
        ensure_refresh(session, run.cluster_id).namespaces = {}
        of_triggers = col(Watch.cluster_id) == run.cluster_id, col(Watch.is_for_triggers)
        session.exec(delete(Watch).where(*of_triggers))
    row.resource_version = row.resource_version or version


def forget_watches(session: Session, cluster_id: int) -> None:
    for table in (Watch, Refresh, TriggerObject):
        session.exec(delete(table).where(col(table.cluster_id) == cluster_id))
