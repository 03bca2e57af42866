"""Kyverno's libraries that read beyond the object: `resource`, `globalContext` and `http`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from backscan.errors import EvaluationError, MissingObjectError
from backscan.languages.cel.export import to_json
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import Opaque

if TYPE_CHECKING:
    from backscan.cluster.catalog import ResourceType
    from backscan.lookups.lookups import Lookups

library = Library()

VARIABLES = ("resource", "globalContext", "http")


@dataclass(frozen=True, slots=True)
class _Reader(Opaque):
    lookups: "Lookups"
    policy_namespace: str


class _Resources(_Reader):
    type_name = "resource.Context"


class _GlobalContext(_Reader):
    type_name = "globalcontext.Context"


@dataclass(frozen=True, slots=True)
class _Http(_Reader):
    type_name = "http.Context"
    ca_bundle: str = ""


@dataclass(frozen=True, slots=True)
class _ResourceName(Opaque):
    type_name = "schema.GroupVersionResource"
    api_version: str
    plural: str


def lookup_bindings(lookups: "Lookups", policy_namespace: str) -> dict[str, Any]:
    """`policy_namespace` is empty for a cluster-wide policy."""
    readers = (_Resources, _GlobalContext, _Http)
    return {
        name: reader(lookups, policy_namespace)
        for name, reader in zip(VARIABLES, readers, strict=True)
    }


def _resource_type(reader: _Reader, api_version: str, plural: str) -> "ResourceType":
    """A kind that is unknown, or misspelt, must not read as "there are none"."""
    catalog = reader.lookups.catalog()
    found = catalog.for_plural(api_version, plural)
    if found is None:
        remedy = "" if catalog.is_live else "; give its CustomResourceDefinition with the files"
        raise EvaluationError(f"the cluster does not serve {plural} in {api_version}{remedy}")
    return found


@library.method("Get", _Resources, str, str, str, str)
def _get(reader: _Reader, api_version: str, plural: str, namespace: str, name: str) -> Any:
    wanted = _resource_type(reader, api_version, plural)
    found = reader.lookups.get(wanted, namespace, name, policy_namespace=reader.policy_namespace)
    if found is None:
        raise MissingObjectError(f'failed to get resource: {wanted} "{name}" not found')
    return found


@library.method("List", _Resources, str, str, str)
@library.method("List", _Resources, str, str, str, dict)
def _list(
    reader: _Reader, api_version: str, plural: str, namespace: str, labels: Any = None
) -> Any:
    wanted = _resource_type(reader, api_version, plural)
    items = reader.lookups.objects(wanted, namespace, policy_namespace=reader.policy_namespace)
    if labels:
        items = [
            item
            for item in items
            if labels.items() <= (item["metadata"].get("labels") or {}).items()
        ]
    return {"apiVersion": api_version, "kind": f"{wanted.kind}List", "metadata": {}, "items": items}


@library.method("Get", _Resources, _ResourceName, str, str)
def _get_named(reader: _Reader, resource: _ResourceName, namespace: str, name: str) -> Any:
    return _get(reader, resource.api_version, resource.plural, namespace, name)


@library.method("List", _Resources, _ResourceName, str)
@library.method("List", _Resources, _ResourceName, str, dict)
def _list_named(
    reader: _Reader, resource: _ResourceName, namespace: str, labels: Any = None
) -> Any:
    return _list(reader, resource.api_version, resource.plural, namespace, labels)


def _at_home(compute: Callable[..., Any], position: int) -> Callable[..., Any]:
    """The form that a namespaced policy uses, which leaves out the namespace."""

    def call(reader: _Reader, *arguments: Any) -> Any:
        if not reader.policy_namespace:
            raise EvaluationError("only a namespaced policy may leave out a look-up's namespace")
        return compute(
            reader, *arguments[:position], reader.policy_namespace, *arguments[position:]
        )

    return call


library.method("Get", _Resources, str, str, str)(_at_home(_get, 2))
library.method("Get", _Resources, _ResourceName, str)(_at_home(_get_named, 1))
library.method("List", _Resources, str, str)(_at_home(_list, 2))
library.method("List", _Resources, str, str, dict)(_at_home(_list, 2))
library.method("List", _Resources, _ResourceName)(_at_home(_list_named, 1))
library.method("List", _Resources, _ResourceName, dict)(_at_home(_list_named, 1))


@library.method("ToGVR", _Resources, str, str)
def _resource_name(reader: _Reader, api_version: str, kind: str) -> _ResourceName:
    found = reader.lookups.catalog().for_kind(api_version, kind)
    if found is None:
        raise EvaluationError(f'no matches for kind "{kind}" in version "{api_version}"')
    return _ResourceName(api_version, found.plural)


@library.method("Post", _Resources, str, str, str, dict)
def _post(reader: _Reader, api_version: str, plural: str, namespace: str, body: Any) -> Any:
    root = ["apis", *api_version.split("/", 1)] if "/" in api_version else ["api", api_version]
    segments = [*root, *(["namespaces", namespace] if namespace else []), plural]
    path = "".join("/" + quote(segment, safe="") for segment in segments)
    return reader.lookups.api_call(
        path, policy_namespace=reader.policy_namespace, method="POST", body=to_json(body)
    )


@library.method("Post", _Resources, str, str, dict)
def _post_without_namespace(reader: _Reader, api_version: str, plural: str, body: Any) -> Any:
    return _post(reader, api_version, plural, reader.policy_namespace, body)


@library.method("Get", _GlobalContext, str)
@library.method("Get", _GlobalContext, str, str)
def _global_entry(reader: _Reader, name: str, projection: str = "") -> Any:
    return reader.lookups.global_entry(name, projection, policy_namespace=reader.policy_namespace)


@library.method("Client", _Http, str)
def _http_client(client: _Http, ca_bundle: str) -> _Http:
    return replace(client, ca_bundle=ca_bundle)


@library.method("Get", _Http, str)
@library.method("Get", _Http, str, dict)
def _http_get(client: _Http, url: str, headers: Any = None) -> Any:
    return _request(client, "GET", url, None, headers)


@library.method("Post", _Http, str, object)
@library.method("Post", _Http, str, object, dict)
def _http_post(client: _Http, url: str, body: Any, headers: Any = None) -> Any:
    return _request(client, "POST", url, to_json(body), headers)


def _request(client: _Http, method: str, url: str, body: Any, headers: Any) -> Any:
    headers = to_json(headers or {})
    if not all(isinstance(value, str) for value in headers.values()):
        raise EvaluationError("the values of HTTP headers must be strings")
    return client.lookups.service_call(
        url,
        policy_namespace=client.policy_namespace,
        method=method,
        body=body,
        headers=headers,
        ca_bundle=client.ca_bundle,
    )


# Kyverno also takes each of these names with a small first letter.
library.overloads |= {
    signature._replace(name=signature.name[0].lower() + signature.name[1:]): overloads
    for signature, overloads in library.overloads.items()
}
