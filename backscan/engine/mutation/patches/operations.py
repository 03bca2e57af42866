"""RFC 6902 operations, with the leniencies of each place that they are written in."""

import re
from copy import copy
from typing import Any, NamedTuple

import msgspec
from jsonpointer import escape

from backscan.changes.diffs import steps_of
from backscan.errors import EvaluationError
from backscan.limits import OBJECT_BYTES
from backscan.objects import Json
from backscan.values.equality import json_equal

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


def apply_operations(resource: Json, operations: Any, leniency: Leniency) -> Json:
    """All of the operations take effect, or none."""
    if problem := problem_with(operations):
        raise EvaluationError(problem)
    patched = resource
    for operation in operations:
        op, path = operation["op"], operation["path"]
        try:
            if op != "test":
                patched = _apply(patched, operation, leniency)
            elif not _holds(patched, steps_of(path), operation["value"]):
                if leniency.test_is_condition:
                    return resource
                raise EvaluationError(f"testing value {path} failed")
        except _NoSuchPathError:
            if op != "remove" or not leniency.remove_ignores_missing:
                where = f"{operation['from']} or {path}" if op in ("move", "copy") else path
                raise EvaluationError(
                    f"{op} operation does not apply: doc is missing path: {where}"
                ) from None
    return patched


def _apply(resource: Json, operation: Json, leniency: Leniency) -> Any:
    op, steps, value = operation["op"], steps_of(operation["path"]), operation.get("value")
    if op in ("move", "copy"):
        source, value = steps_of(operation["from"]), resource
        for step in source:
            value = _child(value, step)
        if value is _MISSING:
            raise _NoSuchPathError
        # Each copy can double the object.
        if op == "copy" and len(msgspec.json.encode(resource)) > OBJECT_BYTES:
            raise EvaluationError("the patched object is too large")
        if op == "move":
            resource = _edited(resource, source, "remove", None, Leniency())
        op, leniency = "add", Leniency()
    return _edited(resource, steps, op, value, leniency)


def _holds(value: Any, steps: list[str], expected: Any) -> bool:
    """A missing last step counts as null."""
    for step in steps:
        if not isinstance(value, dict | list):
            raise _NoSuchPathError
        value = _child(value, step)
    return json_equal(None if value is _MISSING else value, expected)


def _index(step: str, length: int) -> int:
    if not _INDEX.fullmatch(step) or int(step) < -length:
        raise _NoSuchPathError
    return int(step) + length if int(step) < 0 else int(step)


def _child(container: Any, step: str) -> Any:
    if isinstance(container, dict):
        return container.get(step, _MISSING)
    if not isinstance(container, list):
        raise _NoSuchPathError
    index = _index(step, len(container))
    return container[index] if index < len(container) else _MISSING


def _edited(container: Any, steps: list[str], op: str, value: Any, leniency: Leniency) -> Any:
    """Copies only the containers along the path."""
    if not steps:
        return value
    step, *rest = steps
    if not rest:
        return _edited_here(container, step, op, value, leniency)
    creates = op == "add" and leniency.add_creates_parents
    if creates and step == "-1" and container == []:
        step = "0"
    child = found = _child(container, step)
    if creates and (found is _MISSING or found is None):
        child = [] if rest[0] == "-" or _INDEX.fullmatch(rest[0]) else {}
    edited = _edited(child, rest, op, value, leniency)
    if edited is found:
        return container
    return _edited_here(
        container, step, "add" if found is _MISSING else "replace", edited, leniency
    )


def _edited_here(container: Any, step: str, op: str, value: Any, leniency: Leniency) -> Any:
    import jsonpatch

    if isinstance(container, dict):
        if op != "remove" and step in container and json_equal(container[step], value):
            return container
        # jsonpatch refuses to replace a key named "-".
        if op == "replace" and (step in container or leniency.replace_adds_key):
            op = "add"
    elif not isinstance(container, list):
        raise _NoSuchPathError
    elif step != "-" or op != "add":
        # For `add`, -1 is the place after the last element.
        step = str(_index(step, len(container) + (op == "add")))
    operation = {"op": op, "path": f"/{escape(step)}", "value": value}
    try:
        return jsonpatch.JsonPatch.operations[op](operation).apply(copy(container))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException):
        raise _NoSuchPathError from None
