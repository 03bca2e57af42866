"""Helps to write the Python functions that stand in for the hottest closures.

Their source holds nothing from a policy or an object: every such value is passed in by name.
"""

from collections.abc import Iterable
from typing import Any

# Python refuses more than 20 nested loops.
DEEPEST_LEVEL = 16


class Constants(dict[str, Any]):
    """What a generated function can name."""

    def name(self, value: Any) -> str:
        self[name := f"constant{len(self)}"] = value
        return name

    def function(self, parameter: str, body: Iterable[str]) -> Any:
        # Python looks names up several times faster in a plain dict.
        names = dict(self)
        exec("\n".join(block(f"def generated({parameter}):", *body)), names)
        return names["generated"]


def block(heading: str, *lines: str) -> list[str]:
    return [heading, *(f" {line}" for line in lines)]
