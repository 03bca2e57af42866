"""Reads what controllers report on an object: generations, counters and conditions."""

from typing import Any, NamedTuple

from backscan.fields import Field
from backscan.health.status import Health, in_progress
from backscan.objects import Json, dig, group_of


class Condition(NamedTuple):
    type: str
    status: str
    reason: str
    message: str

    def __str__(self) -> str:
        state = f"{self.type} is {self.status}"
        headline = f"{state} ({self.reason})" if self.reason else state
        return f"{headline}: {self.message}" if self.message else headline


def conditions_of(resource: Json) -> list[Condition]:
    """Raises an InputError that names the field where they are malformed."""
    return [
        Condition(*(element[name].text() for name in Condition._fields))
        for element in Field(resource)["status"]["conditions"].elements()
    ]


def find_condition(conditions: list[Condition], type: str, status: str) -> Condition | None:
    return next((each for each in conditions if (each.type, each.status) == (type, status)), None)


def group_kind(resource: Json) -> tuple[str, str]:
    return group_of(resource), str(resource.get("kind"))


def is_integer(value: Any) -> bool:
    return type(value) is int


def count(resource: Json, *keys: str, default: int = 0) -> int:
    value: int = dig(resource, *keys)
    return value if is_integer(value) else default


def unobserved_change(resource: Json) -> Health | None:
    """InProgress if the status describes another generation than the object's own."""
    generation = dig(resource, "metadata", "generation")
    observed = dig(resource, "status", "observedGeneration")
    if is_integer(generation) and is_integer(observed) and generation != observed:
        return in_progress(f"generation is {generation}, but the controller has seen {observed}")
    return None
