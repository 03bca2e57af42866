"""What it means that a policy names a kind which a cluster does not show."""

import re
from collections.abc import Iterable, Iterator

from backscan.cluster.catalog import Catalog, ResourceType, unanswered_group
from backscan.cluster.misspelt_kinds import meant_kind
from backscan.policies.compiled import KindSelector
from backscan.values.wildcards import has_wildcard


def unserved(selectors: Iterable[KindSelector], catalog: Catalog) -> list[str]:
    """Kinds that an author asked for and a live cluster does not show."""
    missing = (each.text for each in selectors if _is_unserved(each, catalog))
    return list(dict.fromkeys(missing)) if catalog.is_live else []


def unknown_kinds(selectors: Iterable[KindSelector], catalog: Catalog) -> Iterator[str]:
    """Gaps: misspelt kinds, and groups that do not answer and may hold a selected kind."""
    for selector in selectors:
        is_unserved = _is_unserved(selector, catalog)
        if is_unserved and (meant := _meant(selector)):
            yield f"there is no kind {selector.text}; did you mean {meant}?"
        for group in sorted(catalog.stale_groups):
            if _may_select_from(group, selector, is_unserved=is_unserved):
                yield unanswered_group(group)


def _is_unserved(selector: KindSelector, catalog: Catalog) -> bool:
    return not selector.generated and not any(map(selector.matches, catalog.types))


def _forms(selector: KindSelector) -> list[list[str]]:
    """Each as `[[group,] version,] kind or resource`."""
    return [form.split("/") for form in selector.text.split(" or ")]


def _meant(selector: KindSelector) -> str:
    for *place, name in _forms(selector):
        is_any_group = len(place) < 2 or has_wildcard(place[0])
        if meant := meant_kind(name, None if is_any_group else place[0]):
            return meant
    return ""


def _may_select_from(group: str, selector: KindSelector, *, is_unserved: bool) -> bool:
    """A plain `Pod` fits any group, but where it is served it means the kind that is served."""
    for *place, name in _forms(selector):
        version, kind = (re.sub(r"[*?]", "x", each) for each in (*(place or ["v1"])[-1:], name))
        probes = (ResourceType(group, version, kind, kind, scoped) for scoped in (True, False))
        is_meant = is_unserved or has_wildcard(name) or place[:1] == [group]
        if is_meant and any(map(selector.matches, probes)):
            return True
    return False
