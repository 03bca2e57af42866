"""Sends one change to the API server, through whichever endpoints own its fields."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from backscan.cluster.catalog import ResourceType
from backscan.objects import Json
from backscan_models.tables import ChangeRow

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


def send(
    cluster: "LiveCluster",
    resource_type: ResourceType,
    change: ChangeRow,
    patch: list[Json],
    version: str,
    *,
    dry_run: bool = False,
    on_warning: Callable[[str], None] | None = None,
) -> Iterator[Json]:
    """Yields the object after each write. Nearly every change is a single one."""
    for subresource, operations in by_endpoint(patch, change.subresources).items():
        stored = cluster.patch(
            resource_type,
            change.namespace,
            change.name,
            operations,
            uid=change.uid,
            resource_version=version,
            subresource=subresource,
            dry_run=dry_run,
            redact=change.sensitive,
            on_warning=on_warning,
        )
        version = stored["metadata"]["resourceVersion"]
        yield stored


def by_endpoint(patch: list[Json], subresources: list[str]) -> dict[str, list[Json]]:
    """The object's own endpoint is "" and comes first. A subresource owns the field of its name."""
    grouped = defaultdict(list)
    for operation in patch:
        field = operation["path"].removeprefix("/").partition("/")[0]
        grouped[field if field in subresources else ""].append(operation)
    return dict(sorted(grouped.items()))
