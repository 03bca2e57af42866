"""The places at which a verdict says that its object fails, and whether they have become more."""

import re
from collections import Counter
from typing import NamedTuple

from backscan.results import Verdict

VIOLATIONS_PROPERTY = "violations"
# A rule puts this after a place within a container. The name is added last, so that objects whose
# containers differ in name alone can share the verdict.
UNNAMED_CONTAINER = " (container)"

_LISTED = re.compile(r"(/.*?)(?: \(container ([^)]*)\))?(?:, (?=/)|\Z)", re.DOTALL)
_POD_SECURITY_FIELD = re.compile(r"(?:field error list: \[|, )((?:spec|metadata)\.[^\s:]+)")
_TEMPLATE = re.compile(r"^spec/(?:jobTemplate/spec/)?template/")


class Violation(NamedTuple):
    # A key that has a slash in it is several steps.
    steps: tuple[str, ...]
    container: str = ""


# How often each field fails, by its path without positions, and its container.
Extent = Counter[tuple[str, str]]


def violations_of(verdict: Verdict) -> list[Violation]:
    """Empty where the rule does not say."""
    properties = dict(verdict.properties)
    if listed := properties.get(VIOLATIONS_PROPERTY):
        return [
            Violation(tuple(filter(None, path.split("/"))), container)
            for path, container in _LISTED.findall(listed)
        ]
    fields = _POD_SECURITY_FIELD.findall(verdict.message) if "controls" in properties else []
    return [Violation(tuple(re.findall(r"[^.\[\]]+", each))) for each in fields]


def extent_of(verdict: Verdict) -> Extent:
    """The same for a Pod and its controller, and however their lists are ordered."""
    return Counter(
        (_TEMPLATE.sub("", "/".join("*" if e.isdecimal() else e for e in steps)), container)
        for steps, container in violations_of(verdict)
    )


def has_spread(earlier: Extent, later: Extent) -> bool:
    """A failure that names no place is that of an object's only container, or of no container."""
    if not earlier:
        return len({container for _, container in later if container}) > 1
    return not later <= earlier
