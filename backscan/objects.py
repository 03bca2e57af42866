"""Kubernetes objects as plain JSON, and references to them."""

from typing import Any, NamedTuple

Json = dict[str, Any]
# A group, a kind, a namespace and a name.
Identity = tuple[str, str, str, str]

# An API server puts this label on every Namespace; files often leave it out.
NAME_LABEL = "kubernetes.io/metadata.name"
_SERVER_METADATA = frozenset(
    {
        *("uid", "resourceVersion", "generation", "selfLink", "managedFields"),
        *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
    }
)


class Ref(NamedTuple):
    """Names one object. `namespace` is empty for a cluster-scoped one."""

    api_version: str
    kind: str
    namespace: str
    name: str

    @property
    def group(self) -> str:
        return api_group(self.api_version)

    @property
    def identity(self) -> Identity:
        """What tells objects apart: every version of a kind shows the same objects."""
        return self.group, self.kind, self.namespace, self.name

    def to_json(self) -> Json:
        return {
            "apiVersion": self.api_version,
            "kind": self.kind,
            "namespace": self.namespace,
            "name": self.name,
        }

    def __str__(self) -> str:
        return f"{self.kind} {qualified_name(self.namespace, self.name)}"


def qualified_name(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def api_group(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def group_of(resource: Any) -> str:
    return api_group(str(dig(resource, "apiVersion") or ""))


def labels_of(resource: Any) -> dict[str, str]:
    labels = dig(resource, "metadata", "labels")
    return labels if isinstance(labels, dict) else {}


def ref_of(resource: Json) -> Ref:
    metadata = resource["metadata"]
    return Ref(
        resource["apiVersion"], resource["kind"], metadata.get("namespace") or "", metadata["name"]
    )


def without_server_fields(resource: Json) -> Json:
    """What could be sent to create it."""
    metadata = {k: v for k, v in resource["metadata"].items() if k not in _SERVER_METADATA}
    return {k: v for k, v in resource.items() if k != "status"} | {"metadata": metadata}


def dig(value: Any, *keys: str) -> Any:
    """The value under those keys, or None where the path leaves the mappings."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
