"""A cluster made of the objects in files."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.files.api import answer
from backscan.cluster.files.kinds import FileKinds
from backscan.cluster.shapes import Shape
from backscan.errors import InputError, NotFoundError, RefusedError
from backscan.files.documents import Document, unlisted
from backscan.files.manifests import Manifest, manifest_of
from backscan.files.parsed import check_depth
from backscan.files.resources import read_manifests
from backscan.limits import PAGE_BYTES, PAGE_OBJECTS
from backscan.objects import Json, Ref, api_group, dig, qualified_name

_WHOLE_OBJECT_SUBRESOURCES = ("", "status", "ephemeralcontainers", "resize", "finalize", "approval")


class FileCluster:
    """Objects are told apart by group, kind, namespace and name, and each has one version."""

    def __init__(self, manifests: Iterable[Manifest], passed_over: Iterable[str] = ()) -> None:
        self.passed_over = list(passed_over)
        self.notes: list[str] = []
        # Objects that rules will miss, because their kind is misspelt.
        self.gaps: list[str] = []
        self._by_version: dict[tuple[str, str], list[Manifest]] = defaultdict(list)
        for manifest in manifests:
            self._by_version[manifest.api_version, manifest.kind].append(manifest)
        self._kinds = FileKinds(
            (
                _decoded(manifest)
                for version in ("apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1beta1")
                for manifest in self._by_version.get((version, "CustomResourceDefinition"), ())
            ),
            {key: any(each.namespace for each in kept) for key, kept in self._by_version.items()},
        )
        self._sorted_keys: dict[tuple[str, str], list[tuple[str, str]]] = {}
        self._by_kind: dict[tuple[str, str], dict[tuple[str, str], Manifest]] = defaultdict(dict)
        for (api_version, kind), kept in self._by_version.items():
            self._index(api_group(api_version), kind, kept)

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
        return self._named(ref.group, ref.kind).get((ref.namespace, ref.name))

    def catalog(self) -> Catalog:
        return self._kinds.catalog

    def pages(self, resource_type: ResourceType, namespace: str = "") -> Iterator[list[bytes]]:
        kept = self._by_version.get((resource_type.api_version, resource_type.kind), [])
        if namespace and resource_type.namespaced:
            kept = [each for each in kept if each.namespace == namespace]
        page: list[bytes] = []
        size = 0
        for each in kept:
            page.append(each.json())
            size += len(page[-1])
            if len(page) == PAGE_OBJECTS or size >= PAGE_BYTES:
                yield page
                page, size = [], 0
        if page:
            yield page

    def objects(self, resource_type: ResourceType, namespace: str = "") -> list[Json]:
        named = self._named(resource_type.group, resource_type.kind)
        keys = self._sorted_keys.get((resource_type.group, resource_type.kind), [])
        if len(keys) != len(named):
            keys = self._sorted_keys[resource_type.group, resource_type.kind] = sorted(named)
        if namespace and resource_type.namespaced:
            keys = keys[bisect_left(keys, (namespace,)) : bisect_left(keys, (namespace + "\0",))]
        return [_decoded(named[key]) for key in keys]

    def get(
        self, resource_type: ResourceType, namespace: str, name: str, subresource: str = ""
    ) -> Json | None:
        key = namespace if resource_type.namespaced else "", name
        manifest = self._named(resource_type.group, resource_type.kind).get(key)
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

    def _named(self, group: str, kind: str) -> dict[tuple[str, str], Manifest]:
        return self._by_kind.get((group, kind), {})

    def _index(self, group: str, kind: str, manifests: list[Manifest]) -> None:
        """Gives each object the namespace and name that an API server would."""
        named = self._by_kind[group, kind]
        namespaced = self._kinds.is_namespaced(group, kind)
        doubt, is_near_miss = self._kinds.doubt_about(group, kind)
        if doubt:
            (self.gaps if is_near_miss else self.notes).append(
                f"{manifests[0].file}:{manifests[0].line}: {doubt}"
            )
        generated: dict[tuple[str, str], int] = defaultdict(int)
        for each in manifests:
            if namespaced is not None and namespaced != bool(each.namespace):
                each.namespace, each.is_exact = "default" if namespaced else "", False
            while not each.name:
                generated[each.namespace, each.name_prefix] += 1
                name = f"{each.name_prefix}{generated[each.namespace, each.name_prefix]:05}"
                each.name, each.is_exact = "" if (each.namespace, name) in named else name, False
            if (first := named.setdefault((each.namespace, each.name), each)) is not each:
                raise _repeated(first, each)


def _decoded(manifest: Manifest) -> Json:
    return msgspec.json.decode(manifest.json(), type=Json)


def _repeated(first: Manifest, second: Manifest) -> InputError:
    subject = f"{first.kind} {qualified_name(first.namespace, first.name)}"
    where = f", first at {first.file}:{first.line}" if first.file else ""
    return InputError(
        f"{subject} is given twice{where}",
        file=second.file,
        line=second.line,
        remedy="remove or rename one of them",
    )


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
