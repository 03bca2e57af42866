"""A suite's objects, and the cluster that its look-ups see."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.files.cluster import FileCluster
from backscan.cluster.files.kinds import FileKinds
from backscan.cluster.shapes import Shape
from backscan.files.documents import Document
from backscan.files.manifests import manifest_of
from backscan.objects import Json, Ref, dig, group_of, ref_of


class Kinds:
    """The kinds of all of a suite's objects, whether or not its cluster holds them."""

    def __init__(self, documents: Sequence[Document], stored: Sequence[Document]) -> None:
        """`stored` are those that show a cluster as it is. Raises InputError for a non-object."""
        for each in documents:
            manifest_of(each._replace(body=_named(each.body)))
        bodies = [each.body for each in documents]
        self._stored_without_namespace = {
            each.body["kind"] for each in stored if not dig(each.body, "metadata", "namespace")
        }
        occurring: dict[tuple[str, str], bool] = defaultdict(bool)
        for each in bodies:
            occurring[each["apiVersion"], each["kind"]] |= self._seems_namespaced(each)
        self.known = FileKinds(
            (each for each in bodies if each["kind"] == "CustomResourceDefinition"),
            occurring,
        )

    def type_of(self, resource: Json) -> ResourceType:
        served = self.known.catalog.for_kind(resource["apiVersion"], resource["kind"])
        if served is None:
            raise LookupError("the object is not one of the suite's")
        return served

    def placed(self, resource: Json) -> Json:
        """With the namespace that an API server would give it, and a name."""
        metadata = dict(_named(resource)["metadata"])
        namespace = metadata.pop("namespace", None) or "default"
        is_namespaced = self.known.is_namespaced(group_of(resource), resource["kind"])
        if is_namespaced or (is_namespaced is None and self._seems_namespaced(resource)):
            metadata["namespace"] = namespace
        return resource | {"metadata": metadata}

    def _seems_namespaced(self, resource: Json) -> bool:
        """For a kind without a definition, which the Kyverno CLI takes to be namespaced."""
        kind = resource["kind"]
        is_cluster_wide = kind.startswith("Cluster") or kind in self._stored_without_namespace
        return bool(dig(resource, "metadata", "namespace")) or not is_cluster_wide


class SuiteCluster(FileCluster):
    """Of objects with one name, the first counts."""

    def __init__(self, objects: Iterable[Json], kinds: Kinds) -> None:
        unique: dict[tuple[str, ...], Json] = {}
        for each in objects:
            unique.setdefault(ref_of(each).identity, each)
        super().__init__(manifest_of(Document(each)) for each in unique.values())
        self.held: dict[Ref, Json] = {ref_of(each): each for each in unique.values()}
        self._suite_kinds = kinds

    def catalog(self) -> Catalog:
        return self._suite_kinds.known.catalog

    def shape(self, resource_type: ResourceType) -> Shape | None:
        return self._suite_kinds.known.shape(resource_type)

    def holding(self, resource: Json) -> "SuiteCluster":
        return SuiteCluster([resource, *self.held.values()], self._suite_kinds)


def _named(body: Json) -> Json:
    """A request's object, such as the options of an exec, need not have a name."""
    if not isinstance(body, dict) or not isinstance(body.get("metadata"), dict | None):
        return body
    name = dig(body, "metadata", "name") or dig(body, "metadata", "generateName") or "unnamed"
    return body | {"metadata": (body.get("metadata") or {}) | {"name": name}}
