"""Lists one kind. No result is stored from a listing until all of it has arrived."""

import time
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import TYPE_CHECKING, cast

import msgspec
from sqlalchemy import update
from sqlmodel import col

from backscan.cluster.pages import Page, identify
from backscan.cluster.protocol import Cluster
from backscan.errors import ClusterError, ClusterUnavailableError, ListingExpiredError
from backscan.objects import Ref
from backscan_models.db.keys import key_prefix, object_key
from backscan_models.results.health import forget_health, forget_health_of
from backscan_models.results.object_states import keys_with_results, read_states, refs_of
from backscan_models.results.updates import Update
from backscan_models.runs.watches import WatchKey, note_listed, watches_of
from backscan_models.tables import Action, Listing
from backscan_models.tables.job_keys import HEALTH_JOB
from backscan_tasks.runs import events
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.chunks import Chunks, Place
from backscan_tasks.scanning.pages import Judged
from backscan_tasks.scanning.parts import Part, parts_of
from backscan_tasks.settings import Settings

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

_ATTEMPTS = 3


def list_kind(
    writer: RunWriter,
    cluster: Cluster,
    listing: Listing,
    chunks: Chunks,
    judge: Callable[[Part, Page], Judged],
    progress: Callable[[int], None],
    *,
    notes_versions: bool,
) -> list[Judged]:
    """Secrets are judged at once and returned, so that their values are never stored.

    Raises ClusterError.
    """
    began, parts = time.monotonic(), parts_of(listing)
    watch_keys = [WatchKey(e.type.api_version, listing.kind, listing.namespace) for e in parts]
    versions: dict[WatchKey, str] = {}
    earlier = _stored_versions(writer) if notes_versions else {}

    def pages(key: WatchKey, part: Part) -> Iterator[Page]:
        if not notes_versions:
            return cluster.pages(part.type, listing.namespace)
        on_version = partial(versions.__setitem__, key)
        return cast("LiveCluster", cluster).pages(part.type, key.namespace, on_version=on_version)

    def fetch() -> tuple[set[bytes], list[Judged], int]:
        chunks.clear(listing.id)
        seen: set[bytes] = set()
        secrets, count = [], 0
        for index, part in enumerate(parts):
            for page in filter(None, pages(watch_keys[index], part)):
                refs = (ref for ref, _ in identify(part.type, page))
                seen.update(object_key(writer.run.cluster_id, ref) for ref in refs)
                if part.type.is_secret:
                    secrets.append(judge(part, page))
                else:
                    chunks.add(Place(listing.id, index), page)
                progress(count := count + len(page))
        return seen, secrets, count

    # Resuming past an expired snapshot could miss objects, and so end their findings.
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            seen, secrets, listing.objects = fetch()
            break
        except ListingExpiredError:
            if not attempts_left:
                raise
    with writer.transaction() as session:
        session.get_one(Listing, listing.id).objects = listing.objects
        for key, version in versions.items():
            note_listed(session, writer.run, key, version, earlier.get(key, ""))
    kind, seconds = str(parts[0].type), time.monotonic() - began
    events.kind_listed(writer.run, writer.cluster.name, kind, listing.objects or 0, seconds)
    _forget_missing(writer, listing, seen)
    return secrets


def list_named(
    writer: RunWriter,
    cluster: Cluster,
    listing: Listing,
    chunks: Chunks,
    judge: Callable[[Part, Page], Judged],
) -> list[Judged]:
    """As `list_kind`, for named objects. All but Secrets are in the listing's chunks already."""
    part, secrets = parts_of(listing)[0], []
    if part.type.is_secret:
        live = cast("LiveCluster", cluster)
        found = (live.current(part.type, *each) for each in listing.names or ())
        page = [msgspec.json.encode(each) for each in found if each]
        secrets.append(judge(part, page))
    else:
        with writer.database.reading() as session:
            ids = chunks.of(session, listing.id)
            page = [text for id in ids for text in chunks.page(session, id)]
    cluster_id = writer.run.cluster_id
    present = {object_key(cluster_id, ref) for ref, _ in identify(part.type, page)}
    with writer.transaction() as session:
        session.get_one(Listing, listing.id).objects = len(present)
    if gone := {object_key(cluster_id, ref) for ref in listing.named_refs} - present:
        _forget(writer, listing, gone)
        if HEALTH_JOB in listing.job_keys:
            with writer.transaction() as session:
                forget_health_of(session, writer.run, gone, lambda *_: True)
    return secrets


def starts_watches(writer: RunWriter, settings: Settings) -> bool:
    """Whether catch-ups may go on from this run's listings."""
    run = writer.run
    is_whole = run.stored and writer.spec.is_configured and not run.namespace
    return is_whole and bool(settings.refresh_seconds)


def fail_listing(writer: RunWriter, listing_id: int, reason: str) -> None:
    with writer.transaction() as session:
        row = session.get_one(Listing, listing_id)
        row.objects, row.problem = None, f"could not list {parts_of(row)[0].type}: {reason}"


def abandon_if_gone(writer: RunWriter, cluster: Cluster) -> None:
    """Spares every remaining kind the same time-outs."""
    try:
        cluster.read("/version")
    except ClusterUnavailableError as error:
        pending = (col(Listing.objects).is_(None), col(Listing.problem) == "")
        statement = update(Listing).where(col(Listing.run_id) == writer.run.id, *pending)
        with writer.transaction() as session:
            session.exec(statement.values(problem=f"the remaining kinds were not listed: {error}"))
    except ClusterError:
        return


def _forget_missing(writer: RunWriter, listing: Listing, seen: Collection[bytes]) -> None:
    """Ends the results of objects that a whole listing no longer has, their plans' too."""
    prefix = key_prefix(writer.run.cluster_id, listing.api_group, listing.kind, listing.namespace)
    with writer.database.reading() as session:
        missing = [key for key, _ in keys_with_results(session, prefix) if key not in seen]
    _forget(writer, listing, missing)
    if HEALTH_JOB in listing.job_keys:

        def is_gone(key: bytes, ref: Ref, _stored: bool) -> bool:
            return key not in seen and listing.namespace in ("", ref.namespace)

        with writer.transaction() as session:
            forget_health(session, writer.run, prefix, is_gone)


def _stored_versions(writer: RunWriter) -> dict[WatchKey, str]:
    with writer.database.reading() as session:
        rows = watches_of(session, writer.run.cluster_id)
    return {key: row.resource_version for key, row in rows.items()}


def _forget(writer: RunWriter, listing: Listing, gone: Collection[bytes]) -> None:
    with writer.database.reading() as session:
        refs, states = refs_of(session, gone), read_states(session, writer.shared, gone)

    def dropped(key: bytes) -> frozenset[str]:
        entries = states[key].results.entries.items() if own != {HEALTH_JOB} else ()
        return own | {job for job, each in entries if each.revision.action == Action.PLAN}

    own = listing.job_keys
    writer.record(
        Update(key, ref, dropped=dropped(key))
        for key, ref in refs.items()
        if listing.namespace in ("", ref.namespace)
    )
