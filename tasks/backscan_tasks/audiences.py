"""The settings that say who is told of results, and who may see them."""

import os
import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from backscan.errors import InputError

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_Name = Annotated[str, Meta(min_length=1, max_length=253)]
# An empty list would read as "none" and mean "all".
_Names = Annotated[tuple[_Name, ...], Meta(min_length=1)] | None
Topic = Literal["findings", "clusters", "plans"]


class Receiver(Struct, frozen=True, forbid_unknown_fields=True):
    """Each list of names takes wildcards."""

    name: _Name
    webhook: str = ""
    signing_key: str = ""
    # An Apprise URL.
    url: str = ""
    # The least that is sent.
    severity: Literal["critical", "high", "medium", "low", "info"] | None = None
    clusters: _Names = None
    namespaces: _Names = None
    policies: _Names = None
    owners: _Names = None
    events: Annotated[tuple[Topic, ...], Meta(min_length=1)] = ("findings", "clusters", "plans")

    def __post_init__(self) -> None:
        if bool(self.webhook) == bool(self.url):
            raise ValueError("Needs one of `webhook` and `url`")
        if self.signing_key and not self.webhook:
            raise ValueError("Only a `webhook` takes a `signing_key`")

    @property
    def is_narrowed(self) -> bool:
        """It is told of a part of a cluster, so not of reasons, which can be about any part."""
        return bool(self.namespaces or self.owners or self.policies)


class LimitedToken(Struct, frozen=True, forbid_unknown_fields=True):
    """It sees what meets all of its lists. The names are exact."""

    name: _Name
    token: str
    clusters: _Names = None
    namespaces: _Names = None
    owners: _Names = None

    def __post_init__(self) -> None:
        if not (self.clusters or self.namespaces or self.owners):
            raise ValueError("Needs `clusters`, `namespaces` or `owners`")


def expanded(text: str, field: str) -> str:
    """With each ${NAME} read from the environment, where it is used: a process that has no use
    for a credential need not be given it."""

    def value(found: re.Match[str]) -> str:
        # A mounted secret often ends in a newline.
        if given := os.environ.get(found[1], "").strip():
            return given
        raise InputError(f"{found[1]} is not set", field=field, remedy="set it for this process")

    return _VARIABLE.sub(value, text)
