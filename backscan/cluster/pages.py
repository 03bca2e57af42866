"""A page of a listing: objects of one type, each as JSON text."""

from collections.abc import Callable
from typing import Any

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.files.manifests import Manifest
from backscan.objects import Ref

Page = list[bytes]
# An object's reference and its uid.
Name = tuple[Ref, str]


class FilePage(list[bytes]):
    """It knows where its objects are from, and need not be kept, since it can be read again."""

    def __init__(self, manifests: list[Manifest], read_again: Callable[[], Page]) -> None:
        super().__init__([each.json() for each in manifests])
        self.manifests, self.read_again = manifests, read_again


class _Metadata(msgspec.Struct, gc=False):
    name: str
    namespace: str | None = None
    uid: Any = None


class _Header(msgspec.Struct, gc=False):
    metadata: _Metadata


_decode_header = msgspec.json.Decoder(_Header).decode


def identify(resource_type: ResourceType, page: Page) -> list[Name]:
    """Without decoding the rest of each object."""
    api_version, kind = resource_type.api_version, resource_type.kind
    named = (
        page.manifests
        if isinstance(page, FilePage)
        else [_decode_header(text).metadata for text in page]
    )
    return [(Ref(api_version, kind, e.namespace or "", e.name), str(e.uid or "")) for e in named]


def origins_in(page: Page) -> list[str]:
    """The file and line of each object, or nothing."""
    if not isinstance(page, FilePage):
        return [""] * len(page)
    return [f"{each.file}:{each.line}" if each.line else each.file for each in page.manifests]


def part_of(page: Page, places: list[int]) -> Page:
    if not isinstance(page, FilePage):
        return [page[place] for place in places]
    manifests, read_again = [page.manifests[place] for place in places], page.read_again
    return FilePage(manifests, lambda: part_of(read_again(), places))
