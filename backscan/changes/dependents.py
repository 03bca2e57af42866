"""Finds what goes with an object: what it owns, what a Namespace holds, what a CRD defines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.cluster.protocol import Cluster
from backscan.errors import ClusterError
from backscan.objects import Json, Ref, dig, ref_of
from backscan.policies.needed_kinds import selected_types

# Past this many namespaces, one listing of each kind is cheaper than one for each of them.
_FEW_NAMESPACES = 3


class _Owner(msgspec.Struct):
    kind: str = ""
    name: str = ""
    uid: str = ""


class _Metadata(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    uid: str | None = None
    owner_references: list[_Owner] | None = None


class _Object(msgspec.Struct):
    metadata: _Metadata


class _Index(NamedTuple):
    # By the owner's kind and name: the owner's uid, and the dependent with its own.
    owned: dict[tuple[str, str], list[tuple[str, Ref, str]]]
    # By namespace, and by group and kind.
    counts: dict[str, Counter[tuple[str, str]]]
    unread: list[str]


class Company(NamedTuple):
    # How many objects of each kind.
    kinds: Counter[str]
    # The kinds that could not be listed, and may have more.
    unread: list[str]


class Dependents:
    """Nothing points from an owner to its dependents, so every kind is listed, once."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._indexes: dict[str, _Index] = {}
        self._is_wide = False

    def expect(self, owners: Iterable[Ref]) -> None:
        namespaces = {each.namespace for each in owners}
        self._is_wide |= "" in namespaces or len(namespaces) > _FEW_NAMESPACES

    def of(self, resource: Json) -> Company:
        ref = ref_of(resource)
        index = self._index(ref.namespace)
        if ref.identity[:2] == ("", "Namespace"):
            contents = index.counts.get(ref.name, Counter())
            kinds = Counter({kind: count for (_, kind), count in contents.items()})
        elif ref.kind == "CustomResourceDefinition":
            defined = (
                str(dig(resource, "spec", "group")),
                str(dig(resource, "spec", "names", "kind")),
            )
            kinds = +Counter({defined[1]: sum(each[defined] for each in index.counts.values())})
        else:
            uid = str(dig(resource, "metadata", "uid") or "")
            kinds = Counter(each.kind for each in _descendants(index, ref, uid))
        return Company(kinds, index.unread)

    def _index(self, namespace: str) -> _Index:
        is_wide = self._is_wide or "" in self._indexes or len(self._indexes) >= _FEW_NAMESPACES
        wide = self._listed("") if is_wide or not namespace else None
        # An account may be allowed single namespaces and not the whole.
        if wide and not (namespace and wide.unread and not wide.counts):
            return wide
        return self._listed(namespace)

    def _listed(self, namespace: str) -> _Index:
        if namespace not in self._indexes:
            catalog = self._cluster.catalog()
            index = _Index(defaultdict(list), defaultdict(Counter), sorted(catalog.stale_groups))
            for served in selected_types(lambda e: e.namespaced or not namespace, catalog):
                try:
                    self._add(index, served, namespace)
                except (ClusterError, msgspec.ValidationError):
                    index.unread.append(str(served))
            self._indexes[namespace] = index
        return self._indexes[namespace]

    def _add(self, index: _Index, served: ResourceType, namespace: str) -> None:
        for page in self._cluster.pages(served, namespace):
            for text in page:
                metadata = msgspec.json.decode(text, type=_Object).metadata
                index.counts[metadata.namespace][served.group, served.kind] += 1
                for owner in metadata.owner_references or ():
                    ref = Ref(served.api_version, served.kind, metadata.namespace, metadata.name)
                    index.owned[owner.kind, owner.name].append((owner.uid, ref, metadata.uid or ""))


def _descendants(index: _Index, root: Ref, root_uid: str) -> Iterator[Ref]:
    """Objects in files may have no uid, so one counts only where both sides have it."""
    seen, waiting = {root}, [(root, root_uid)]
    while waiting:
        owner, uid = waiting.pop()
        for owner_uid, ref, own_uid in index.owned.get((owner.kind, owner.name), ()):
            is_same = owner_uid == uid or not (owner_uid and uid)
            if is_same and owner.namespace in ("", ref.namespace) and ref not in seen:
                seen.add(ref)
                waiting.append((ref, own_uid))
                yield ref
