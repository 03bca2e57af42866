"""Reads a policy document field by field, so that every complaint has its path."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeVar

from backscan.errors import ExpressionSyntaxError, PolicyError
from backscan.objects import Json

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Field:
    """A value and where it stands. An absent or null field reads as empty."""

    value: Any
    path: str = ""

    def __getitem__(self, key: str) -> "Field":
        return Field(self.mapping().get(key), f"{self.path}.{key}" if self.path else key)

    @property
    def present(self) -> bool:
        return self.value is not None

    def required(self) -> "Field":
        if self.value in (None, "", []):
            raise self.error("is required", "add it")
        return self

    def given(self) -> "Field":
        """Required, but it may be empty."""
        return self if self.present else self.required()

    def mapping(self) -> Json:
        return self._typed(dict, "a mapping", {})

    def text(self, default: str = "") -> str:
        return self._typed(str, "a string", default)

    def flag(self, default: bool = False) -> bool:
        return self._typed(bool, "true or false", default)

    def elements(self) -> list["Field"]:
        values: list[Any] = self._typed(list, "a list", [])
        return [Field(value, f"{self.path}[{index}]") for index, value in enumerate(values)]

    def texts(self) -> list[str]:
        return [element.text() for element in self.elements()]

    def choice(self, *allowed: str, default: str = "") -> str:
        if self.text() and self.value not in allowed:
            raise self.error(f"cannot be {self.value!r}", f"use one of {', '.join(allowed)}")
        return self.text() or default

    def only(self, *known: str) -> "Field":
        """Refuses other keys: a misspelt one would otherwise weaken the policy in silence."""
        for key in self.mapping():
            if key not in known:
                raise self.unknown(key, *known)
        return self

    def unknown(self, key: str, *known: str) -> PolicyError:
        spellings = {name.lower(): name for name in known}
        if nearest := get_close_matches(str(key).lower(), spellings, n=1):
            return self[key].error("is not a known field", f"did you mean {spellings[nearest[0]]}?")
        return self[key].error("is not a known field", f"use one of {', '.join(known)}")

    def compiled(self, compiler: Callable[[str], T]) -> T:
        try:
            return compiler(self.required().text())
        except ExpressionSyntaxError as error:
            raise self.error(str(error)) from None

    def error(self, problem: str, remedy: str = "") -> PolicyError:
        return PolicyError(problem, field=self.path, remedy=remedy)

    def _typed(self, wanted: type[T], description: str, default: T) -> T:
        if self.value is None:
            return default
        if not isinstance(self.value, wanted):
            raise self.error(f"must be {description}")
        return self.value
