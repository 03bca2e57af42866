"""The entries of `kinds`, such as `Pod`, `apps/v1/Deployment` and `Pod/exec`."""

import re
from typing import NamedTuple

from backscan.cluster.catalog import ResourceType
from backscan.engine.pod_templates import is_namesake
from backscan.values.wildcards import wildcard_match

_VERSION = re.compile(r"v[0-9](?:(?:alpha|beta)[0-9])?|\*")


class KindPattern(NamedTuple):
    """Each part may have wildcards."""

    group: str
    version: str
    kind: str
    subresource: str = ""

    @property
    def selects_objects(self) -> bool:
        """False if it names only subresources, which are requests and not stored objects."""
        return wildcard_match(self.subresource, "")

    def matches(self, resource_type: ResourceType) -> bool:
        wanted = resource_type.group, resource_type.version, resource_type.kind, ""
        return all(map(wildcard_match, self, wanted))

    def matches_own(self, resource_type: ResourceType) -> bool:
        """For autogen, to which `Job` is Kubernetes' own, and no other project's."""
        is_foreign = is_namesake(resource_type.group, resource_type.kind)
        return not is_foreign and self.matches(resource_type)


def parse_kind(text: str) -> KindPattern:
    *leading, last = text.split("/")
    parts = [*leading, *last.split(".")]
    if len(parts) == 1:
        return KindPattern("*", "*", *parts)
    if len(parts) == 2 and parts[0] == "*" and parts[1] == parts[1].lower():
        return KindPattern("*", "*", *parts)
    if len(parts) < 4 and _VERSION.fullmatch(parts[0]):
        return KindPattern("*", *parts)
    if len(parts) == 2:
        return KindPattern("*", "*", *parts)
    return KindPattern(*parts) if len(parts) <= 4 else KindPattern("", "", "")
