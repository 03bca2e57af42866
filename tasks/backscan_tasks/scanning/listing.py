"""Lists one kind. Nothing is stored from a listing until all of it has arrived."""

import time
from collections.abc import Callable, Collection
from typing import Protocol

from sqlalchemy import update
from sqlmodel import col

from backscan.errors import ClusterError, ClusterUnavailableError, ListingExpiredError
from backscan_models.health_rows import forget_health
from backscan_models.keys import key_prefix
from backscan_models.lanes import HEALTH_LANE
from backscan_models.ledger import Update
from backscan_models.object_states import keys_with_results, refs_of
from backscan_models.tables import Listing
from backscan_tasks import events
from backscan_tasks.scanning.parts import Page, lanes_of, parts_of
from backscan_tasks.scope import RunScope

_ATTEMPTS = 3


class Sink(Protocol):
    def reset(self) -> None:
        """Drops what an earlier attempt has added."""

    def add(self, part: int, page: Page) -> None: ...


def fetch(scope: RunScope, listing: Listing, sink: Sink) -> bool:
    """Whether every page reached the sink. If not, the listing's row says why."""
    began = time.monotonic()
    try:
        count = _restarting(lambda: _fetch_pages(scope, listing, sink))
    except ClusterError as error:
        sink.reset()
        fail_listing(scope, listing, str(error))
        if isinstance(error, ClusterUnavailableError):
            abandon_if_gone(scope)
        return False
    with scope.writing() as session:
        row = session.get_one(Listing, listing.id)
        row.objects, row.problem = count, ""
    kind, seconds = str(parts_of(listing)[0].type), time.monotonic() - began
    events.kind_listed(scope.run, scope.cluster_row.name, kind, count, seconds)
    return True


def fail_listing(scope: RunScope, listing: Listing, reason: str) -> None:
    with scope.writing() as session:
        row = session.get_one(Listing, listing.id)
        row.objects, row.problem = None, f"could not list {parts_of(listing)[0].type}: {reason}"


def forget_missing(scope: RunScope, listing: Listing, seen: Collection[bytes]) -> None:
    """Ends the results of objects that a whole listing no longer has."""
    prefix = key_prefix(scope.run.cluster_id, listing.api_group, listing.kind, listing.namespace)
    lanes = lanes_of(listing)
    with scope.database.reading() as session:
        missing = [key for key, _ in keys_with_results(session, prefix) if key not in seen]
        refs = refs_of(session, missing)
    scope.record(
        Update(key, ref, dropped=lanes)
        for key, ref in refs.items()
        if listing.namespace in ("", ref.namespace)
    )
    if HEALTH_LANE in lanes:
        with scope.writing() as session:
            forget_health(session, scope.run, prefix, lambda key, _ref, _stored: key not in seen)


def _restarting(attempt: Callable[[], int]) -> int:
    """Resuming past an expired snapshot could miss objects, and so end their findings."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return attempt()
        except ListingExpiredError:
            continue
    return attempt()


def _fetch_pages(scope: RunScope, listing: Listing, sink: Sink) -> int:
    sink.reset()
    count = 0
    for index, part in enumerate(parts_of(listing)):
        for page in scope.cluster.pages(part.type, listing.namespace):
            if page:
                sink.add(index, page)
                count += len(page)
    return count


def abandon_if_gone(scope: RunScope) -> None:
    """Spares every remaining kind the same time-outs."""
    try:
        scope.cluster.read("/version")
    except ClusterError as error:
        if not isinstance(error, ClusterUnavailableError):
            return
        pending = (col(Listing.objects).is_(None), col(Listing.problem) == "")
        statement = update(Listing).where(col(Listing.run_id) == scope.run.id, *pending)
        problem = f"the remaining kinds were not listed: {error}"
        with scope.writing() as session:
            session.exec(statement.values(problem=problem))
