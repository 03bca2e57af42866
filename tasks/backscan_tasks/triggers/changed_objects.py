"""Turns what watches have brought into the listings of a run."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlmodel import Session

from backscan.cluster.pages import Page
from backscan.limits import PAGE_OBJECTS
from backscan_models.tables import Chunk, Listing
from backscan_tasks.scanning.chunks import pack
from backscan_tasks.triggers.watched_kinds import Seen, WatchedKind

# Past these, one listing of the kind asks less of the server.
_MOST_NAMESPACES = 20
_MOST_SECRETS = 200


class Owed(NamedTuple):
    listing: Listing
    # For each part, the named objects that still exist.
    objects: Sequence[Page] = ()


def owed_listings(kinds: Sequence[WatchedKind], seen: Seen) -> list[Owed]:
    """No object is in two of them."""
    return [each for kind in kinds for each in _of_kind(kind, seen)]


def store_listings(session: Session, run_id: int, owed: Sequence[Owed]) -> None:
    for listing, _ in owed:
        listing.run_id = run_id
        session.add(listing)
    session.flush()
    session.add_all(
        Chunk(listing_id=listing.id, part=part, objects=pack(texts[start : start + PAGE_OBJECTS]))
        for listing, objects in owed
        for part, texts in enumerate(objects)
        for start in range(0, len(texts), PAGE_OBJECTS)
    )


def _of_kind(kind: WatchedKind, seen: Seen) -> Iterator[Owed]:
    scope, resource_type = kind.listing.namespace, next(iter(kind.types.values()))
    if not all(key in seen.changes or key in seen.to_list for key in kind.types):
        # Its other versions are watched again from where they were.
        for key in kind.types:
            seen.changes.pop(key, None)
            seen.to_list.discard(key)
    parts = [seen.changes[key].objects for key in kind.types if key in seen.changes]
    relabelled = {e for e in seen.relabelled if resource_type.namespaced and scope in ("", e)}
    names = sorted({name for each in parts for name in each if name[0] not in relabelled})
    if (
        seen.to_list & kind.types.keys()
        or len(relabelled) > _MOST_NAMESPACES
        or (resource_type.is_secret and len(names) > _MOST_SECRETS)
    ):
        yield Owed(_listing(kind, scope))
        return
    yield from (Owed(_listing(kind, each)) for each in sorted(relabelled))
    if names:
        texts = [[each[name][-1] for name in names if each.get(name)] for each in parts]
        # Secrets are never stored: their step reads them again by name.
        yield Owed(_listing(kind, scope, names), () if resource_type.is_secret else texts)


def _listing(
    kind: WatchedKind, namespace: str, names: Sequence[tuple[str, str]] | None = None
) -> Listing:
    fields = kind.listing.model_dump(include={"api_group", "kind", "parts"})
    return Listing(**fields, namespace=namespace, names=[*map(list, names)] if names else None)
