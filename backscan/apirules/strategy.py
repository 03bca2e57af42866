"""Kubernetes' rules for writing an object. They decide what is stored, and store nothing."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple

from backscan.errors import ConflictError, InputError, NotFoundError
from backscan.objects import Json, dig
from backscan.values.equality import json_equal

# Whatever else an object holds is its spec, as it is for a custom resource.
_OUTSIDE_THE_SPEC = ("apiVersion", "kind", "metadata", "status")


class FieldProblem(NamedTuple):
    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class InvalidError(InputError):
    """A write failed validation. The text gives every problem, and `field` is the first one's."""

    def __init__(self, problems: Iterable[FieldProblem], *, file: str = "", line: int = 0) -> None:
        self.problems = tuple(problems)
        first, *others = self.problems
        text = "; ".join([first.message, *map(str, others)])
        super().__init__(text, file=file, line=line, field=first.field)


class Written(NamedTuple):
    """What to store. Where `changed` is false it is what was stored, at the same version."""

    object: Json
    warnings: tuple[FieldProblem, ...]
    changed: bool


class Strategy:
    """What is particular to one kind. No hook may change its arguments."""

    def with_defaults(self, sent: Json) -> Json:
        """The object with its defaults filled in. Raises InvalidError if it cannot be read."""
        return sent

    def validate(self, new: Json) -> Iterable[FieldProblem]:
        return ()

    def validate_update(self, stored: Json, new: Json) -> Iterable[FieldProblem]:
        return self.validate(new)

    def accepted_status(self, stored: Json, sent: Json) -> Any:
        """The status that a status update leaves, or None for none."""
        return sent.get("status")

    def validate_status_update(self, stored: Json, new: Json) -> Iterable[FieldProblem]:
        return ()

    def warnings(self, sent: Json) -> Iterable[FieldProblem]:
        """Asked of a create or an update that is valid, about the object as it was sent."""
        return ()

    def stored_form(self, new: Json) -> Json:
        """The last step, taken after the generation has been decided."""
        return new


def create(strategy: Strategy, new: Json) -> Written:
    """Clears the status and starts at generation 1. Raises InvalidError."""
    candidate = _with_status(strategy.with_defaults(new), None)
    candidate = _with_metadata(candidate, generation=1, resourceVersion="1")
    _refuse(strategy.validate(candidate))
    return Written(strategy.stored_form(candidate), tuple(strategy.warnings(new)), changed=True)


def update(strategy: Strategy, stored: Json | None, new: Json) -> Written:
    """Keeps the stored status, and raises the generation if the spec changed.

    Raises NotFoundError, ConflictError or InvalidError.
    """
    stored = _current(stored, new)
    candidate = _with_status(strategy.with_defaults(new), stored.get("status"))
    metadata = stored["metadata"]
    spec_changed = not json_equal(_spec(stored), _spec(candidate))
    candidate = _with_metadata(
        candidate,
        generation=metadata["generation"] + (1 if spec_changed else 0),
        resourceVersion=metadata["resourceVersion"],
        uid=dig(candidate, "metadata", "uid") or metadata.get("uid"),
        creationTimestamp=metadata.get("creationTimestamp"),
    )
    _refuse(strategy.validate_update(stored, candidate))
    return _successor(stored, strategy.stored_form(candidate), tuple(strategy.warnings(new)))


def update_status(strategy: Strategy, stored: Json | None, new: Json) -> Written:
    """Takes the status of `new` and nothing else. Raises as `update` does."""
    stored = _current(stored, new)
    candidate = _with_status(stored, strategy.accepted_status(stored, new))
    _refuse(strategy.validate_status_update(stored, candidate))
    return _successor(stored, candidate, ())


def set_condition(conditions: Iterable[Json], condition: Json, now: datetime) -> list[Json]:
    """The conditions with this one put in by type. Its time moves only if its status flipped."""
    known = {each["type"]: each for each in conditions}
    earlier = known.get(condition["type"], {})
    since = earlier.get("lastTransitionTime")
    if not since or earlier.get("status") != condition["status"]:
        since = now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    known[condition["type"]] = condition | {"lastTransitionTime": since}
    return list(known.values())


def _current(stored: Json | None, new: Json) -> Json:
    title = f"{new.get('kind') or 'object'} {dig(new, 'metadata', 'name')!r}"
    if stored is None:
        raise NotFoundError(f"{title} does not exist, and an update never creates; create it first")
    based_on = dig(new, "metadata", "resourceVersion")
    latest = stored["metadata"]["resourceVersion"]
    if based_on and str(based_on) != latest:
        raise ConflictError(
            f"{title} is at resourceVersion {latest}, not {based_on}; "
            "get it again, or leave out resourceVersion to replace it whatever its version"
        )
    return stored


def _successor(stored: Json, new: Json, warnings: tuple[FieldProblem, ...]) -> Written:
    if json_equal(stored, new):
        return Written(stored, warnings, changed=False)
    version = int(stored["metadata"]["resourceVersion"]) + 1
    return Written(_with_metadata(new, resourceVersion=str(version)), warnings, changed=True)


def _refuse(problems: Iterable[FieldProblem]) -> None:
    if found := list(problems):
        raise InvalidError(found)


def _spec(resource: Json) -> Json:
    return {key: value for key, value in resource.items() if key not in _OUTSIDE_THE_SPEC}


def _with_status(resource: Json, status: Any) -> Json:
    rest = {key: value for key, value in resource.items() if key != "status"}
    return rest if status is None else rest | {"status": status}


def _with_metadata(resource: Json, **fields: Any) -> Json:
    metadata = resource.get("metadata") or {}
    if not isinstance(metadata, dict):
        raise InvalidError([FieldProblem("metadata", "must be a mapping")])
    given = {name: value for name, value in fields.items() if value is not None}
    return resource | {"metadata": metadata | given}
