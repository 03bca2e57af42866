"""The kinds that some policies and health checks need, and which of them wants which."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING

import msgspec

from backscan.cluster.builtin import builtin_types
from backscan.cluster.catalog import Catalog, ResourceType
from backscan.health.checks import HealthChecks
from backscan.health.workloads import is_workload
from backscan.policies.needed_kinds import other_versions, scanned_types, selected_types
from backscan.policies.policy import Policy
from backscan_models.tables import Action, Listing
from backscan_models.tables.job_keys import HEALTH_JOB, job_key_of
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.scanning.parts import Part

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


def checked_types(
    checks: HealthChecks,
    spec: RunSpec,
    catalog: Catalog,
    live: "LiveCluster",
    known: Collection[tuple[str, str]],
) -> Iterator[ResourceType]:
    """A custom kind that is `known` from earlier checks is kept up to date, if it may be listed."""
    built_in = {each.group for each in builtin_types()}
    for each in selected_types(lambda _type: True, catalog):
        is_custom = each.group not in built_in
        if (
            is_workload(each)
            or checks.covers(each)
            or (is_custom and spec.custom_kinds)
            or (
                is_custom
                and (each.group, each.kind) in known
                and live.allows("list", each, spec.namespace)
            )
        ):
            yield each


def needed_listings(
    policies: Iterable[Policy], checked: list[ResourceType], catalog: Catalog, namespace: str = ""
) -> list[Listing]:
    """They belong to no run yet."""
    in_reach = [e for e in policies if not namespace or e.info.namespace in ("", namespace)]
    scanned = scanned_types(in_reach, catalog)
    wanted: dict[tuple[str, str], list[Part]] = defaultdict(list)
    homes: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each in dict.fromkeys([*scanned, *checked]):
        chosen = scanned.get(each, [])
        jobs = {job_key_of(Action.SCAN, policy.info): policy.info.namespace for policy in chosen}
        jobs |= {HEALTH_JOB: ""} if each in checked else {}
        part = Part(each, tuple(jobs), other_versions(chosen, each, catalog))
        wanted[each.group, each.kind].append(part)
        homes[each.group, each.kind].update(jobs.values())
    listings = []
    for (group, kind), parts in sorted(wanted.items()):
        # Namespaced policies of one namespace need no right to list the others.
        scope = namespace or (min(homes[group, kind]) if len(homes[group, kind]) == 1 else "")
        if parts[0].type.namespaced or not scope:
            listing = Listing(api_group=group, kind=kind, namespace=scope)
            listing.parts = msgspec.to_builtins(parts)
            listings.append(listing)
    return listings
