"""Catches up with one kind through a short watch."""

from dataclasses import dataclass, field
from urllib.parse import urlencode

import msgspec
from msgspec import Raw

from backscan.cluster import addresses
from backscan.cluster.catalog import ResourceType
from backscan.cluster.live import payloads
from backscan.cluster.live.calls import Caller
from backscan.cluster.live.transport import Request
from backscan.errors import ClusterUnavailableError, ListingExpiredError

# The server ends the watch itself, which leaves the connection fit for the next.
WATCH_SECONDS = 2
# Past this, listing the kind is the cheaper way, and the one that keeps memory level.
MOST_BYTES = 32 * 2**20
_MOST_WATCHES = 3
# A server sends far more than these in one watch, if it has them.
_FEW_EVENTS = 200


@dataclass(slots=True)
class Changes:
    # Where the next watch begins.
    resource_version: str
    # By namespace and name: each version in turn, as a listing would give it. Empty if it is gone.
    objects: dict[tuple[str, str], list[bytes]] = field(default_factory=dict)
    # The last version of each object that has been deleted.
    deleted: dict[tuple[str, str], bytes] = field(default_factory=dict)


class _Event(msgspec.Struct):
    type: str
    object: dict[str, Raw]


class _Metadata(msgspec.Struct, rename="camel"):
    resource_version: str
    name: str = ""
    namespace: str = ""


def changes_since(
    caller: Caller, resource_type: ResourceType, namespace: str, resource_version: str, action: str
) -> Changes:
    """Raises ListingExpiredError if the kind must be listed instead."""
    changes, room = Changes(resource_version), MOST_BYTES
    path = addresses.collection_path(resource_type, namespace)
    for _ in range(_MOST_WATCHES):
        query = {
            "watch": "true",
            "resourceVersion": changes.resource_version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": WATCH_SECONDS,
        }
        body = caller.call(Request("GET", f"{path}?{urlencode(query)}", most_bytes=room), action)
        if (room := room - len(body)) <= 0:
            raise ListingExpiredError(f"cannot {action}: too much has changed")
        events = [payloads.decoded(line, _Event, action) for line in body.splitlines() if line]
        for event in events:
            _follow(changes, event, resource_type, action)
        # A bookmark shows that the backlog is through, but a short watch is promised none.
        if len(events) < _FEW_EVENTS or any(each.type == "BOOKMARK" for each in events):
            break
    return changes


def _follow(changes: Changes, event: _Event, resource_type: ResourceType, action: str) -> None:
    if event.type == "ERROR":
        code = payloads.decoded(bytes(event.object.get("code", b"0")), int, action)
        if code == 410 or b"ResourceVersionTooLarge" in bytes(event.object.get("details", b"")):
            raise ListingExpiredError(f"cannot {action}: the server no longer has those events")
        raise ClusterUnavailableError(f"cannot {action}: the server ended the watch with {code}")
    metadata = payloads.decoded(bytes(event.object.get("metadata", b"")), _Metadata, action)
    changes.resource_version = metadata.resource_version or changes.resource_version
    if event.type == "BOOKMARK":
        return
    name = metadata.namespace, metadata.name
    text = payloads.text_of(event.object, resource_type, action)
    if event.type == "DELETED":
        changes.objects[name], changes.deleted[name] = [], text
    else:
        changes.objects.setdefault(name, []).append(text)
