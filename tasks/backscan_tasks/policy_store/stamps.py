"""Tells cheaply whether the policies that hold on a cluster are still the same."""

from datetime import datetime

from sqlmodel import Session

from backscan.digests import digest_of
from backscan_models.queries.documents import store_digests
from backscan_models.tables import ClusterRow
from backscan_tasks.policy_store.selection import Selection
from backscan_tasks.settings import Settings


def stamp_of(settings: Settings, cluster: ClusterRow, digests: dict[str, bytes]) -> str:
    """All that `selection_for` rests on, but the time. `digests` are from `store_digests`."""
    imported = bool(cluster.imported_at), *cluster.import_problems
    return digest_of([settings, cluster.id, imported, digests.get(""), digests.get(cluster.name)])


def current_stamp(session: Session, settings: Settings, cluster: ClusterRow) -> str:
    return stamp_of(settings, cluster, store_digests(session, cluster.name))


def has_expired(selection: Selection, moment: datetime) -> bool:
    """One of its exceptions has."""
    expiry = selection.compiled.next_expiry
    return expiry is not None and expiry <= moment
