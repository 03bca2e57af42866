"""A cluster made of the objects in files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.files.api import answer
from backscan.cluster.files.kinds import FileKinds
from backscan.cluster.files.names import NameIndex, complete_names
from backscan.cluster.pages import FilePage
from backscan.cluster.shapes import Shape
from backscan.errors import InputError, NotFoundError, RefusedError
from backscan.files.documents import Document, unlisted
from backscan.files.manifest_store import Block, ManifestStore
from backscan.files.manifests import Manifest, manifest_of
from backscan.files.parsed import check_depth
from backscan.files.resources import read_manifests
from backscan.limits import PAGE_BYTES
from backscan.objects import Json, Ref, api_group, dig

# More than an API server is asked for, since each page costs a few transactions.
_PAGE_OBJECTS = 2000
_WHOLE_OBJECT_SUBRESOURCES = ("", "status", "ephemeralcontainers", "resize", "finalize", "approval")


class FileCluster:
    """Objects are told apart by group, kind, namespace and name, and each has one version."""

    def __init__(self, manifests: Iterable[Manifest], passed_over: Iterable[str] = ()) -> None:
        self._store = store = (
            manifests if isinstance(manifests, ManifestStore) else ManifestStore(None, manifests)
        )
        self.passed_over, self.streams = list(passed_over), store.streams
        self.notes: list[str] = []
        # Objects that rules will miss, because their kind is misspelt.
        self.gaps: list[str] = []
        self._kinds = FileKinds(
            (
                _decoded(manifest)
                for version in ("apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1")
                for manifest in store.of(version, "CustomResourceDefinition")
            ),
            {key: any(each.namespace for each in store.of(*key)) for key in store.blocks},
        )
        self._by_kind: dict[tuple[str, str], list[Block]] = defaultdict(list)
        for (api_version, kind), blocks in store.blocks.items():
            self._by_kind[api_group(api_version), kind] += blocks
            self._note_doubt(api_group(api_version), kind, blocks[0])
        for (group, kind), blocks in self._by_kind.items():
            complete_names(blocks, store.spool, self._kinds.is_namespaced(group, kind))
        self._indexes: dict[tuple[str, str], NameIndex] = {}

    @classmethod
    def load(cls, paths: Sequence[Path]) -> "FileCluster":
        """Reads files, folders and `-` for standard input. Raises InputError."""
        passed_over: list[str] = []
        return cls(read_manifests(paths, passed_over), passed_over)

    @classmethod
    def of(cls, objects: Iterable[Json]) -> "FileCluster":
        """Takes a copy of the objects. Raises InputError."""
        manifests: list[Manifest] = []
        for number, body in enumerate(objects, 1):
            try:
                check_depth(body)
                manifests += map(manifest_of, unlisted(Document(body)))
            except InputError as error:
                error.subject = f"object {number}"
                raise
            except (TypeError, ValueError):
                raise InputError(f"object {number} has a value that is not JSON") from None
        return cls(manifests)

    def origin(self, ref: Ref) -> tuple[str, int] | None:
        """The file and line that an object came from."""
        manifest = self.manifest(ref)
        return (manifest.file, manifest.line) if manifest and manifest.file else None

    def manifest(self, ref: Ref) -> Manifest | None:
        return self._index(ref.group, ref.kind).get(ref.namespace, ref.name)

    def catalog(self) -> Catalog:
        return self._kinds.catalog

    def pages(self, resource_type: ResourceType, namespace: str = "") -> Iterator[list[bytes]]:
        namespace = namespace if resource_type.namespaced else ""
        blocks = self._store.blocks.get((resource_type.api_version, resource_type.kind), [])
        if namespace:
            blocks = [each for each in blocks if each.may_hold(namespace)]
        return filter(None, (_page(each, namespace) for each in _grouped(blocks)))

    def objects(self, resource_type: ResourceType, namespace: str = "") -> list[Json]:
        index = self._index(resource_type.group, resource_type.kind)
        return [*map(_decoded, index.sorted(namespace if resource_type.namespaced else ""))]

    def get(
        self, resource_type: ResourceType, namespace: str, name: str, subresource: str = ""
    ) -> Json | None:
        index = self._index(resource_type.group, resource_type.kind)
        manifest = index.get(namespace if resource_type.namespaced else "", name)
        if manifest is None:
            return None
        if subresource == "scale":
            return _scale(_decoded(manifest))
        if subresource not in _WHOLE_OBJECT_SUBRESOURCES:
            raise NotFoundError(f"only a live cluster has {resource_type}/{subresource}")
        return _decoded(manifest)

    def read(self, path: str) -> Any:
        return answer(self, path)

    def review(self, path: str, body: Json) -> Json:
        raise RefusedError("only a live cluster can answer an access or token review")

    def shape(self, resource_type: ResourceType) -> Shape | None:
        return self._kinds.shape(resource_type)

    def _index(self, group: str, kind: str) -> NameIndex:
        """Made when first needed, since it grows with the cluster."""
        if (group, kind) not in self._indexes:
            self._indexes[group, kind] = NameIndex(self._by_kind.get((group, kind), []))
        return self._indexes[group, kind]

    def _note_doubt(self, group: str, kind: str, block: Block) -> None:
        doubt, is_near_miss = self._kinds.doubt_about(group, kind)
        if doubt:
            first = block.manifests()[0]
            (self.gaps if is_near_miss else self.notes).append(
                f"{first.file}:{first.line}: {doubt}"
            )


def _grouped(blocks: list[Block]) -> Iterator[list[Block]]:
    """As many at a time as a page can take."""
    group: list[Block] = []
    count = size = 0
    for block in blocks:
        if group and (count + block.count > _PAGE_OBJECTS or size >= PAGE_BYTES):
            yield group
            group, count, size = [], 0, 0
        group.append(block)
        count, size = count + block.count, size + block.size
    yield group


def _page(blocks: list[Block], namespace: str) -> FilePage:
    manifests = [each for block in blocks for each in block.manifests()]
    if namespace:
        manifests = [each for each in manifests if each.namespace == namespace]
    return FilePage(manifests, partial(_page, blocks, namespace))


def _decoded(manifest: Manifest) -> Json:
    return msgspec.json.decode(manifest.json(), type=Json)


def _scale(resource: Json) -> Json:
    shared = ("name", "namespace", "uid", "resourceVersion")
    replicas = dig(resource, "spec", "replicas")
    return {
        "apiVersion": "autoscaling/v1",
        "kind": "Scale",
        "metadata": {key: value for key, value in resource["metadata"].items() if key in shared},
        "spec": {} if replicas == 0 else {"replicas": replicas or 1},
        "status": {"replicas": dig(resource, "status", "replicas") or 0},
    }
