"""Works out which kinds a set of policies needs listed."""

from collections.abc import Callable, Iterable, Sequence

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.policies.policy import Policy


def selected_types(selects: Callable[[ResourceType], bool], catalog: Catalog) -> list[ResourceType]:
    """On a live cluster each kind comes once, at the most preferred version that is selected."""
    selected = [each for each in catalog.types if each.is_scannable and selects(each)]
    if not catalog.is_live:
        return selected
    by_kind: dict[tuple[str, str], ResourceType] = {}
    for each in selected:
        by_kind.setdefault((each.group, each.kind), each)
    return list(by_kind.values())


def scanned_types(policies: Iterable[Policy], catalog: Catalog) -> dict[ResourceType, list[Policy]]:
    """What a scan lists, each with the policies that judge it."""
    found: dict[ResourceType, list[Policy]] = {}
    for policy in policies:
        for each in selected_types(policy.scans, catalog):
            found.setdefault(each, []).append(policy)
    return found


def other_versions(
    policies: Sequence[Policy], listed: ResourceType, catalog: Catalog
) -> tuple[ResourceType, ...]:
    """The versions of a listed kind that some of those policies' rules name instead."""
    siblings = [e for e in catalog.types if (e.group, e.kind) == (listed.group, listed.kind)]
    selectors = (kind for policy in policies for kind in policy.validation.kinds)
    named = {next(filter(selector.matches, siblings), listed) for selector in selectors}
    return tuple(each for each in siblings if each in named - {listed} and catalog.is_live)
