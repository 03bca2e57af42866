"""Works out which kinds a set of policies needs listed."""

from collections.abc import Callable, Iterable

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.policies.compiled import KindSelector


def selected_types(selects: Callable[[ResourceType], bool], catalog: Catalog) -> list[ResourceType]:
    """On a live cluster each kind comes once, at the most preferred version that is selected."""
    selected = [each for each in catalog.types if each.is_scannable and selects(each)]
    if not catalog.is_live:
        return selected
    by_kind: dict[tuple[str, str], ResourceType] = {}
    for each in selected:
        by_kind.setdefault((each.group, each.kind), each)
    return list(by_kind.values())


def unserved(selectors: Iterable[KindSelector], catalog: Catalog) -> list[str]:
    """Kinds that an author asked for and a live cluster does not show."""
    if not catalog.is_live:
        return []
    missing = (
        selector.text
        for selector in selectors
        if not selector.generated and not any(map(selector.matches, catalog.types))
    )
    return list(dict.fromkeys(missing))
