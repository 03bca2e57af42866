"""Rewords a Pod rule so that it asks the same of a controller's pod template."""

import re
from typing import Any

from backscan.engine.classic.anchors import CONDITIONS, split_anchor
from backscan.engine.classic.scope import POD_FIELD
from backscan.engine.classic.variables import VARIABLE
from backscan.engine.pod_templates import OWN_METADATA
from backscan.fields import Field
from backscan.objects import Json

_Path = tuple[str, ...]

# A field's name may be quoted. One that a nested variable completes is not known yet.
_STEP = r"""\s*\.\s*\\?"?(\w+)\b(?!\{\{)\\?"?"""
# Quoting `object` is how authors keep Kyverno from moving a path, so that one stays as it is.
_OBJECT = re.compile(
    rf"""((?<![\w.])"?request"?\s*\.\s*(object|oldObject)\b)(?=(?:{_STEP}(?:{_STEP})?)?)"""
)
_ABSOLUTE_REFERENCE = re.compile(
    rf"((?<!\\)\$\([<>=!]*)(?=/spec/|/metadata/(?!(?:{'|'.join(OWN_METADATA)})\)))"
)
_BARE_EXPRESSIONS = ("list", "jmesPath")
_IN_CEL = ("cel", "celPreconditions")


def moved_rule(rule: Field, path: _Path) -> Json:
    """`path` is where the controller keeps its template."""
    moved = dict(rule.mapping())
    if rule["mutate"].mapping():
        moved["mutate"] = _moved_mutation(rule["mutate"], path)
    if rule["validate"].mapping():
        moved["validate"] = _moved_validation(rule["validate"], path)
    if rule["validate"]["cel"].present:
        from backscan.engine.cel.rewriting import moved_expressions

        moved = moved_expressions(moved, path)
    reworded: Json = _moved_variables(moved, path)
    return reworded


def _moved_variables(value: Any, path: _Path, is_bare: bool = False) -> Any:
    if isinstance(value, dict):
        return {
            _moved_variables(key, path): _moved_variables(each, path, key in _BARE_EXPRESSIONS)
            if key not in _IN_CEL
            else each
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_moved_variables(each, path) for each in value]
    if not isinstance(value, str):
        return value

    def moved(found: re.Match[str]) -> str:
        root, name, field, inner = found.groups()
        if field == "spec" or (field == "metadata" and inner and inner not in OWN_METADATA):
            return ".".join((root, *path))
        # The object or its metadata is taken whole, so no path can say what is read of it.
        is_whole = field is None or (field == "metadata" and inner is None)
        is_expression = is_bare or _is_in_variable(value, found.start())
        return f"request.{POD_FIELD}" if is_whole and is_expression and name == "object" else root

    return _OBJECT.sub(moved, value)


def _is_in_variable(text: str, position: int) -> bool:
    before = text[:position]
    while VARIABLE.search(before):
        before = VARIABLE.sub("", before)
    return "{{" in before.replace("\\{{", "")


def _moved_mutation(mutate: Field, path: _Path) -> Json:
    moved = dict(mutate.mapping())
    for form in ("patchStrategicMerge", "overlay"):
        if mutate[form].present:
            moved[form] = _moved_pattern(mutate[form].value, path)
    if loops := mutate["foreach"].elements():
        moved["foreach"] = [_moved_mutation(loop, path) for loop in loops]
    return moved


def _moved_validation(validate: Field, path: _Path) -> Json:
    moved = dict(validate.mapping())
    if validate["pattern"].present:
        moved["pattern"] = _moved_pattern(validate["pattern"].value, path)
    if patterns := validate["anyPattern"].elements():
        moved["anyPattern"] = [_moved_pattern(pattern.value, path) for pattern in patterns]
    return moved


def _moved_pattern(pattern: Any, path: _Path) -> Any:
    """All of it goes under the template, except what it asks of the object's identity."""
    if not isinstance(pattern, dict):
        return _nested(pattern, path)
    own: Json = {}
    rest: Json = {}
    for key, fields in _moved_references(pattern, path).items():
        if split_anchor(key)[1] != "metadata" or not isinstance(fields, dict) or not fields:
            rest[key] = fields
            continue
        for written, wanted in fields.items():
            anchor, name = split_anchor(written)
            if name not in OWN_METADATA:
                rest.setdefault(key, {})[written] = wanted
            else:
                # A condition must still come before all that it guards.
                own.setdefault("(metadata)" if anchor in CONDITIONS else key, {})[written] = wanted
    return own if own and not rest else own | _nested(rest, path)


def _moved_references(value: Any, path: _Path) -> Any:
    if isinstance(value, dict):
        return {key: _moved_references(each, path) for key, each in value.items()}
    if isinstance(value, list):
        return [_moved_references(each, path) for each in value]
    if isinstance(value, str):
        return _ABSOLUTE_REFERENCE.sub("/".join((r"\1", *path)), value)
    return value


def _nested(value: Any, path: _Path) -> Any:
    return {path[0]: _nested(value, path[1:])} if path else value
