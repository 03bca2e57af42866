"""Watches every kind that a cluster's policies need, once. Nothing here writes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import chain
from typing import TYPE_CHECKING

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.errors import ClusterError, ForbiddenError, ListingExpiredError
from backscan_models.runs.watches import WatchKey
from backscan_models.tables import Action, Listing, Watch, now
from backscan_tasks.policy_store.selection import Selection
from backscan_tasks.runs.jobs import health_job
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.scanning.namespace_labels import NamespaceLabels
from backscan_tasks.scanning.needed_listings import checked_types, needed_listings
from backscan_tasks.scanning.owner_labels import label_listings
from backscan_tasks.scanning.parts import parts_of
from backscan_tasks.triggers.changed_triggers import SeenTriggers, TriggerFinder

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster
    from backscan.cluster.live.watching import Changes

SPEC = RunSpec(Action.SCAN, scheduled_only=True, is_configured=True, catches_up=True)

_WATCHES_AT_ONCE = 60
# Between listings of a kind on which no watch has worked.
_RELIST_AFTER = timedelta(minutes=5)


@dataclass(frozen=True, slots=True)
class WatchedKind:
    # As a full scan would have it.
    listing: Listing
    # One for each of its parts, in order.
    types: dict[WatchKey, ResourceType]


@dataclass(slots=True)
class Seen:
    """What one round of watches has brought."""

    changes: dict[WatchKey, "Changes"] = field(default_factory=dict)
    to_list: set[WatchKey] = field(default_factory=set)
    triggers: dict[WatchKey, SeenTriggers] = field(default_factory=dict)
    namespaces: NamespaceLabels | None = None
    relabelled: set[str] = field(default_factory=set)
    # False if a kind is in neither `changes` nor `to_list`.
    is_whole: bool = True
    problems: list[str] = field(default_factory=list)


def watched_kinds(
    selection: Selection,
    catalog: Catalog,
    cluster: "LiveCluster",
    kinds_with_health: set[tuple[str, str]],
    workload_kinds: Collection[tuple[str, str]] = (),
) -> list[WatchedKind]:
    """`workload_kinds` are followed for their `owner_label`, even if no policy selects them."""
    checked: list[ResourceType] = []
    if selection.checks and health_job(selection).digest:
        checked += checked_types(
            selection.health_checks(), SPEC, catalog, cluster, kinds_with_health
        )
    listings = needed_listings(selection.compiled.policies.values(), checked, catalog)
    listings += label_listings(cluster, catalog, workload_kinds, tuple(listings))
    return [WatchedKind(each, dict(_types_of(each))) for each in listings]


def watch_all(
    cluster: "LiveCluster",
    kinds: Sequence[WatchedKind],
    finders: Sequence[TriggerFinder],
    stored: Mapping[WatchKey, Watch],
    namespaces: NamespaceLabels,
    *,
    is_scanning: bool,
) -> Seen:
    """Side by side, since each takes seconds and next to no CPU."""
    seen, forbidden = Seen(), []

    def watch(key: WatchKey, resource_type: ResourceType) -> None:
        row = stored.get(key)
        try:
            if row and row.resource_version:
                version = row.resource_version
                seen.changes[key] = cluster.changes_since(resource_type, key.namespace, version)
                return
            if is_scanning:
                # That scan will most likely list it.
                return
            if not all(cluster.allows(e, resource_type, key.namespace) for e in ("watch", "list")):
                raise ForbiddenError
        except ListingExpiredError:
            pass
        except ForbiddenError:
            forbidden.append(str(resource_type))
            return
        except ClusterError as error:
            seen.problems.append(str(error))
            return
        if may_list(row, resource_type):
            seen.to_list.add(key)

    def find_triggers(finder: TriggerFinder) -> None:
        key, resource_type, _ = finder.kind
        row = stored.get(key)
        try:
            if row:
                with suppress(ListingExpiredError):
                    seen.triggers[key] = finder.watch(cluster, row.resource_version)
                    return
            elif not cluster.allows("watch", resource_type, key.namespace):
                raise ForbiddenError
            if may_list(row, resource_type):
                seen.triggers[key] = finder.compare(cluster, is_first=not row)
        except ForbiddenError:
            seen.problems.append(f"backscan may not watch {resource_type}, so they trigger no rule")
        except ClusterError as error:
            seen.problems.append(str(error))

    def may_list(row: Watch | None, resource_type: ResourceType) -> bool:
        if row and row.listed_at and now() - row.listed_at < _RELIST_AFTER:
            seen.problems.append(f"no watch of {resource_type} has worked since it was last listed")
            return False
        return True

    types = {key: each for kind in kinds for key, each in kind.types.items()}
    with ThreadPoolExecutor(_WATCHES_AT_ONCE) as pool:
        watches = chain(pool.map(watch, types, types.values()), pool.map(find_triggers, finders))
        try:
            if any(each.namespaced for each in types.values()):
                seen.namespaces, seen.relabelled = namespaces.caught_up(cluster)
        except ForbiddenError:
            # An account that is confined to some namespaces can still follow their objects.
            forbidden.append("namespaces")
        except ClusterError as error:
            seen.problems.append(str(error))
        list(watches)
    seen.is_whole = not seen.problems and len(seen.changes) + len(seen.to_list) == len(types)
    seen.problems.sort()
    if forbidden:
        names = ", ".join(sorted(set(forbidden)))
        seen.problems.append(f"backscan may not watch {names}, so their changes wait for a scan")
    return seen


def _types_of(listing: Listing) -> Iterator[tuple[WatchKey, ResourceType]]:
    for part in parts_of(listing):
        yield WatchKey(part.type.api_version, listing.kind, listing.namespace), part.type
