"""RFC 6902 operations: jsonpatch applies them, after the leniencies of where they are written."""

import re
from copy import copy, deepcopy
from typing import Any, NamedTuple

import jsonpatch
import msgspec

from backscan.changes.diffs import steps_of
from backscan.engine.mutation.patches.effects import Effects, Shift
from backscan.errors import EvaluationError
from backscan.limits import OBJECT_BYTES
from backscan.objects import Json

_OPERATIONS = ("add", "remove", "replace", "move", "copy", "test")
_INDEX = re.compile(r"-?[0-9]{1,9}")
_MISSING: Any = object()


class Leniency(NamedTuple):
    add_creates_parents: bool = False
    remove_ignores_missing: bool = False
    replace_adds_key: bool = False
    # A failed `test` discards the patch instead of being an error.
    test_is_condition: bool = False


JSON_6902 = Leniency(add_creates_parents=True, remove_ignores_missing=True)
LEGACY_PATCHES = Leniency(remove_ignores_missing=True)
CEL_JSON_PATCH = Leniency(replace_adds_key=True, test_is_condition=True)


class _NoSuchPathError(Exception):
    pass


def problem_with(operations: Any) -> str:
    """What keeps this from being a list of operations, if anything does."""
    if not isinstance(operations, list):
        return "must be a list of operations, each with an op and a path"
    for position, operation in enumerate(operations):
        op = operation.get("op") if isinstance(operation, dict) else None
        if op not in _OPERATIONS:
            return f"operation {position} needs an op, one of {', '.join(_OPERATIONS)}"
        for field in ("path", "from") if op in ("move", "copy") else ("path",):
            pointer = operation.get(field)
            if not isinstance(pointer, str) or pointer[:1] not in ("", "/"):
                return f"operation {position} needs a {field} that begins with /"
        if op in ("add", "replace", "test") and "value" not in operation:
            return f"operation {position} needs a value"
    return ""


def apply_operations(
    resource: Json, operations: Any, leniency: Leniency, effects: Effects | None = None
) -> Json:
    """All of the operations take effect, or none."""
    if problem := problem_with(operations):
        raise EvaluationError(problem)
    patched, pending = resource, Effects()
    for operation in operations:
        op, path = operation["op"], operation["path"]
        try:
            patched = _apply(patched, operation, leniency, pending)
        except jsonpatch.JsonPatchTestFailed:
            if leniency.test_is_condition:
                return resource
            raise EvaluationError(f"testing value {path} failed") from None
        except (_NoSuchPathError, jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
            if op != "remove" or not leniency.remove_ignores_missing:
                where = f"{operation['from']} or {path}" if op in ("move", "copy") else path
                raise EvaluationError(
                    f"{op} operation does not apply: doc is missing path: {where}"
                ) from None
    if effects:
        effects.dropped += pending.dropped
        effects.shifts += pending.shifts
    return patched


class _Place(NamedTuple):
    """Where a pointer leads, in a copy of the object that shares all but the way there."""

    document: Any
    steps: list[str]
    # None for the whole object.
    container: Any
    value: Any

    @property
    def pointer(self) -> str:
        return str(jsonpatch.path_join(self.steps))

    def shifts(self, *, is_insertion: bool) -> list[Shift]:
        if not isinstance(self.container, list):
            return []
        return [Shift(jsonpatch.path_join(self.steps[:-1]), int(self.steps[-1]), is_insertion)]


def _apply(resource: Any, operation: Json, leniency: Leniency, effects: Effects) -> Any:
    op, path = operation["op"], operation["path"]
    if op in ("move", "copy"):
        return _transfer(resource, operation, effects)
    is_add = op == "add"
    place = _locate(resource, path, inserts=is_add, creates=is_add and leniency.add_creates_parents)
    if place.value is _MISSING:
        if op == "test" and operation["value"] is None:
            return resource
        if op == "replace" and leniency.replace_adds_key and isinstance(place.container, dict):
            op = "add"
    patched = _run(place.document, operation | {"op": op, "path": place.pointer})
    if op == "test":
        return resource
    if op != "replace":
        effects.shifts += place.shifts(is_insertion=op == "add")
    if op != "remove":
        effects.replaced(place.pointer, place.value, operation["value"], is_deliberate=not is_add)
    return patched


def _transfer(resource: Any, operation: Json, effects: Effects) -> Any:
    is_move, source = operation["op"] == "move", _locate(resource, operation["from"])
    # Each copy can double the object.
    if not is_move and len(msgspec.json.encode(resource)) > OBJECT_BYTES:
        raise EvaluationError("the patched object is too large")
    # A move's path counts positions with its value already taken out.
    rest = _run(source.document, {"op": "remove", "path": source.pointer}) if is_move else resource
    place = _locate(rest, operation["path"], inserts=True)
    strict = operation | {"from": source.pointer, "path": place.pointer}
    patched = _run(deepcopy(resource) if is_move else place.document, strict)
    effects.shifts += source.shifts(is_insertion=False) if is_move else []
    effects.shifts += place.shifts(is_insertion=True)
    effects.replaced(place.pointer, place.value, source.value)
    return patched


def _run(document: Any, operation: Json) -> Any:
    return jsonpatch.apply_patch(document, [operation], in_place=True)


def _locate(resource: Any, pointer: str, *, inserts: bool = False, creates: bool = False) -> _Place:
    """Makes indexes count from the start and, with `creates`, makes the missing parents."""
    steps = steps_of(pointer)
    document = value = copy(resource)
    container = None
    for position, step in enumerate(steps):
        container, is_last = value, position == len(steps) - 1
        key: Any = step
        if isinstance(container, dict):
            value = container.get(key, _MISSING)
        elif isinstance(container, list):
            is_new = inserts if is_last else creates and not container
            key = _index(step, len(container), is_new=is_new)
            steps[position] = str(key)
            value = container[key] if key < len(container) and not is_new else _MISSING
        else:
            raise _NoSuchPathError
        if not is_last:
            value = _parent(container, key, value, steps[position + 1] if creates else None)
    return _Place(document, steps, container, value)


def _parent(container: Any, key: Any, found: Any, next_step: str | None) -> Any:
    """Puts a copy in the value's place. If there is none, `next_step` says what to create."""
    if found is not _MISSING and found is not None:
        parent = copy(found)
    elif next_step is None or (isinstance(container, list) and key > len(container)):
        raise _NoSuchPathError
    else:
        parent = [] if next_step == "-" or _INDEX.fullmatch(next_step) else {}
    if isinstance(container, list):
        container[key : key + 1] = [parent]
    else:
        container[key] = parent
    return parent


def _index(step: str, length: int, *, is_new: bool) -> int:
    """For a new element, both - and -1 are the place after the last."""
    if step == "-" and is_new:
        return length
    places = length + is_new
    if not _INDEX.fullmatch(step) or int(step) < -places:
        raise _NoSuchPathError
    return int(step) + places if int(step) < 0 else int(step)
