"""Lists a kind page by page."""

from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from backscan.cluster import addresses
from backscan.cluster.catalog import ResourceType
from backscan.cluster.live import payloads
from backscan.cluster.live.calls import Caller
from backscan.cluster.live.transport import Request
from backscan.cluster.pages import Page
from backscan.errors import ClusterUnavailableError
from backscan.limits import PAGE_BYTES


class Listing(NamedTuple):
    type: ResourceType
    namespace: str
    # Selectors, as parameters of the query.
    selection: dict[str, str]
    # What an error says could not be done.
    action: str


def pages_of(
    caller: Caller, listing: Listing, page_size: int, on_version: Callable[[str], None] | None
) -> Iterator[Page]:
    resource_type, namespace, selection, action = listing
    path = addresses.collection_path(resource_type, namespace)
    limit, query = page_size, dict(selection)
    followed: set[str] = set()
    while True:
        # A server counts a page in objects, which can weigh a megabyte each.
        most_bytes = 2 * PAGE_BYTES if limit > 1 else None
        target = f"{path}?{urlencode({'limit': limit} | query)}"
        body = caller.call(Request("GET", target, most_bytes=most_bytes), action)
        if len(body) == most_bytes:
            limit = max(limit // 64, 1)
            continue
        texts, query["continue"], version = payloads.page_of(body, resource_type, action)
        if query["continue"] in followed:
            raise ClusterUnavailableError(
                f"cannot {action}: the server repeated a continue token, so the listing would "
                "never end; check any proxy or cache in front of it"
            )
        followed.add(query["continue"])
        limit = min(PAGE_BYTES * len(texts) // len(body) or limit, page_size)
        del body
        if texts:
            yield texts
        if not query["continue"]:
            if on_version:
                on_version(version)
            return
