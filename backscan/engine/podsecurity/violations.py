"""One field that breaks a control, and how Kyverno words that."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from backscan.engine.podsecurity.pods import Container, OwnedContext, Pod

_DIGITS = re.compile("[0-9]+")


class Violation(NamedTuple):
    """`found` is the forbidden value or values; without one, `remark` says what is wrong."""

    path: str
    found: str | tuple[str, ...] = ""
    container: Container | None = None
    remark: str = "Forbidden"

    @property
    def field(self) -> str:
        """As `restrictedField` names it. Kyverno stars every number, even one inside a key."""
        return _DIGITS.sub("*", self.path)

    @property
    def values(self) -> tuple[str, ...]:
        if isinstance(self.found, tuple):
            return self.found
        return (self.found,) if self.found else ()

    def describe(self, prefix: str) -> str:
        path = prefix + self.path
        if self.found == "":
            return f"{path}: {self.remark}"
        shown = self.found if isinstance(self.found, str) else f"[{' '.join(self.found)}]"
        return f"{path} is forbidden, forbidden values found: {shown}"


Violations = Iterator[Violation]


class Check(NamedTuple):
    """`find` is given the minor version. As in Kyverno, a check also applies before it existed."""

    id: str
    control: str
    reason: str
    find: Callable[[Pod, int], Violations]
    names_images: bool = True


def forbidden(scope: OwnedContext, field: str, found: str | tuple[str, ...]) -> Violation:
    return Violation(f"spec.{scope.path}securityContext.{field}", found, scope.container)


def required(scope: OwnedContext, field: str) -> Violation:
    return forbidden(scope, field, "")._replace(remark="Required value")
