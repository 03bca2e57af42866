"""Reads the `owner_label` of objects, of their workloads and of their namespaces."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import msgspec

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.pages import Page, identify
from backscan.cluster.protocol import Cluster
from backscan.errors import ClusterError
from backscan.objects import Ref, dig
from backscan.problems import Workload
from backscan.workloads import placement_of
from backscan_models.db.keys import object_key
from backscan_models.results import ownership
from backscan_models.results.object_states import populations
from backscan_models.results.ownership import Labelled
from backscan_models.results.problems import OWNER_LEVELS
from backscan_models.runs import records as runs
from backscan_models.runs.plans import changes_of
from backscan_models.tables import Action, Listing
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.parts import Part

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

_NAMESPACES = ("", "Namespace")


class _Metadata(msgspec.Struct, gc=False, rename="camel"):
    labels: Any = None
    owner_references: Any = None


class _Header(msgspec.Struct, gc=False):
    metadata: _Metadata


_decode_header = msgspec.json.Decoder(_Header).decode


def labels_in(writer: RunWriter, resource_type: ResourceType, page: Page) -> list[Labelled]:
    if not (label := writer.cluster.owner_label):
        return []
    found = []
    for raw, (ref, _) in zip(page, identify(resource_type, page), strict=True):
        try:
            given = _decode_header(raw).metadata
        except (RecursionError, msgspec.DecodeError):
            given = _Metadata()
        metadata = {"labels": given.labels, "ownerReferences": given.owner_references}
        placement = placement_of({"metadata": metadata}, ref)
        value = dig(given.labels, label)
        found.append(
            Labelled(
                object_key(writer.run.cluster_id, ref),
                ref.namespace,
                "" if value is None else str(value),
                placement.workload(ref) if placement.owner else None,
            )
        )
    return found


def store_labels(writer: RunWriter, seen: list[Labelled]) -> None:
    if not seen:
        return
    with writer.database.reading() as session:
        has_news = ownership.changed_labels(session, writer.run, seen)
    if has_news:
        with writer.transaction() as session:
            ownership.record_labels(session, writer.run, writer.cluster.owner_label, seen)


def read_unscanned_labels(writer: RunWriter, cluster: Cluster) -> None:
    """Lists the kinds that owners come from and that no policy of the run has selected."""
    run = writer.run
    with writer.database.reading() as session:
        listings = runs.listings_of(session, run.id)
        done = {(e.api_group, e.kind) for e in listings if e.namespace == run.namespace}
        plan_id = runs.get_run(session, run.id).plan_id
        planned = {
            (each.group, each.kind)
            for each in (populations(session, run.cluster_id) if plan_id else ())
            if any(revision.action == Action.PLAN for revision in each.revisions)
        }
    is_whole = True
    for _ in range(OWNER_LEVELS):
        with writer.database.reading() as session:
            wanted = {_NAMESPACES, *planned, *ownership.parent_kinds(session, run.cluster_id)}
        for group, kind in sorted(wanted - done):
            is_whole &= _read(writer, cluster, group, kind, ())
        done |= wanted
    if plan_id and is_whole:
        _adopt_creations(writer, plan_id)


def read_missing_labels(writer: RunWriter, cluster: Cluster) -> None:
    """For a catch-up: asks by name for new workloads, and for new or relabelled namespaces."""
    asked = set(map(ownership.namespace_of, writer.spec.relabelled))
    if asked:
        _read(writer, cluster, *_NAMESPACES, sorted(asked))
    for _ in range(OWNER_LEVELS):
        with writer.database.reading() as session:
            missing = ownership.unread_sources(session, writer.run.id) - asked
        for group, kind in sorted({each[:2] for each in missing}):
            _read(writer, cluster, group, kind, [e for e in missing if e[:2] == (group, kind)])
        asked |= missing


def label_listings(
    cluster: "LiveCluster",
    catalog: Catalog,
    kinds: Collection[tuple[str, str]],
    others: Iterable[Listing],
) -> Iterator[Listing]:
    """Listings that no job wants, for those kinds that `others` lack and that may be watched."""
    for group, kind in sorted(set(kinds) - {(each.api_group, each.kind) for each in others}):
        served = _type_of(catalog, group, kind)
        if served and all(cluster.allows(verb, served) for verb in ("list", "watch")):
            yield Listing(api_group=group, kind=kind, parts=msgspec.to_builtins([Part(served, ())]))


def _type_of(catalog: Catalog, group: str, kind: str) -> ResourceType | None:
    return next((each for each in catalog.types if (each.group, each.kind) == (group, kind)), None)


def _read(
    writer: RunWriter, cluster: Cluster, group: str, kind: str, named: Iterable[Workload]
) -> bool:
    """Those that are named, or else all. If it cannot, the stored labels stay."""
    namespace = writer.run.namespace
    if namespace and not named and (group, kind) == _NAMESPACES:
        named = [ownership.namespace_of(namespace)]
    try:
        if not (resource_type := _type_of(cluster.catalog(), group, kind)):
            return True
        pages: Iterable[Page]
        if named:
            found = (cluster.get(resource_type, each.namespace, each.name) for each in named)
            pages = [[msgspec.json.encode(each) for each in found if each]]
        else:
            pages = cluster.pages(resource_type, namespace if resource_type.namespaced else "")
        for page in pages:
            store_labels(writer, labels_in(writer, resource_type, page))
    except ClusterError as error:
        note = f"owners may be wrong, as the labels of {kind} objects were not read: {error}"
        with writer.transaction() as session:
            runs.remark(session, writer.run.id, notes=[note])
        return False
    return True


def _adopt_creations(writer: RunWriter, plan_id: int) -> None:
    """An object that does not exist yet belongs to its namespace's owner."""
    with writer.database.reading() as session:
        refs: list[Ref] = [e.target for e in changes_of(session, plan_id) if not e.uid]
        keys = {object_key(writer.run.cluster_id, ref): ref for ref in refs}
        unknown = keys.keys() - ownership.owners_of(session, keys).keys()
    store_labels(writer, [Labelled(key, keys[key].namespace, "", None) for key in unknown])
