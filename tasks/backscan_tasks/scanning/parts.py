"""The versions of a listed kind."""

from dataclasses import dataclass

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan_models.tables import Listing


@dataclass(frozen=True, slots=True)
class Part:
    """One version of a kind, and the jobs that want it."""

    type: ResourceType
    job_keys: tuple[str, ...]
    # Those that some rules of the same policies name instead.
    other_versions: tuple[ResourceType, ...] = ()


def parts_of(listing: Listing) -> list[Part]:
    return msgspec.convert(listing.parts, list[Part])
