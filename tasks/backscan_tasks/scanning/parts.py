"""The versions of a listed kind, and its pages as they are kept."""

from dataclasses import dataclass
from typing import Any

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.objects import Ref
from backscan_models.tables import Listing

Page = list[bytes]


@dataclass(frozen=True, slots=True)
class Part:
    """One version of a kind, and the jobs that want it."""

    type: ResourceType
    job_keys: tuple[str, ...]
    # Those that some rules of the same policies name instead.
    other_versions: tuple[ResourceType, ...] = ()


class _Metadata(msgspec.Struct, gc=False):
    name: str
    namespace: str | None = None
    uid: Any = None


class _Header(msgspec.Struct, gc=False):
    metadata: _Metadata


_decode_header = msgspec.json.Decoder(_Header).decode


def parts_of(listing: Listing) -> list[Part]:
    return msgspec.convert(listing.parts, list[Part])


def identify(resource_type: ResourceType, page: Page) -> list[tuple[Ref, str]]:
    """Each object's reference and uid, without decoding the rest of it."""
    api_version, kind = resource_type.api_version, resource_type.kind
    return [
        (Ref(api_version, kind, each.namespace or "", each.name), str(each.uid or ""))
        for each in [_decode_header(raw).metadata for raw in page]
    ]
