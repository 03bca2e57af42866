"""Decodes the API server's answers. Objects gain apiVersion and kind, and lose managedFields."""

from typing import TypeVar

import msgspec
from msgspec import Raw

from backscan.cluster.catalog import ResourceType
from backscan.errors import ClusterUnavailableError, RefusedError
from backscan.objects import Json

_Decoded = TypeVar("_Decoded")


class _ListMetadata(msgspec.Struct):
    token: str = msgspec.field(name="continue", default="")
    resource_version: str = msgspec.field(name="resourceVersion", default="")


class _Page(msgspec.Struct):
    """Both fields are required, so that no other JSON passes for an empty listing."""

    metadata: _ListMetadata
    items: list[dict[str, Raw]] | None


_FIELDS = msgspec.json.Decoder(dict[str, Raw])


def decoded(body: bytes, expected: type[_Decoded], action: str) -> _Decoded:
    try:
        return msgspec.json.decode(body, type=expected)
    except ValueError:
        raise _not_kubernetes(action) from None
    except RecursionError:
        raise RefusedError(f"cannot {action}: the answer is nested too deeply") from None


def page_of(body: bytes, resource_type: ResourceType, action: str) -> tuple[list[bytes], str, str]:
    """Each object's text, the next page's token, and the listing's resourceVersion."""
    page = decoded(body, _Page, action)
    texts = [text_of(item, resource_type, action) for item in page.items or ()]
    return texts, page.metadata.token, page.metadata.resource_version


def text_of(item: dict[str, Raw], resource_type: ResourceType, action: str) -> bytes:
    """All but the top keys are copied unparsed."""
    try:
        metadata = _FIELDS.decode(item["metadata"])
    except (KeyError, ValueError):
        raise _not_kubernetes(action) from None
    metadata.pop("managedFields", None)
    header = {"apiVersion": resource_type.api_version, "kind": resource_type.kind}
    return msgspec.json.encode({**header, **item, "metadata": metadata})


def document_of(body: bytes, action: str) -> Json:
    """One object, or a list of them."""
    document: Json = decoded(body, dict, action)
    _drop_managed_fields(document)
    kind, items = document.get("kind"), document.get("items")
    if isinstance(kind, str) and kind.endswith("List") and isinstance(items, list):
        for item in items:
            if isinstance(item, dict):
                item.setdefault("apiVersion", document.get("apiVersion"))
                item.setdefault("kind", kind.removesuffix("List"))
                _drop_managed_fields(item)
    return document


def _drop_managed_fields(resource: Json) -> None:
    if isinstance(metadata := resource.get("metadata"), dict):
        metadata.pop("managedFields", None)


def _not_kubernetes(action: str) -> ClusterUnavailableError:
    return ClusterUnavailableError(f"cannot {action}: the answer is not a Kubernetes API server's")
