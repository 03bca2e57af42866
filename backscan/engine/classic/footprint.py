"""The fields of an object that a rule's `validate` can read.

Only forms that are known to read nothing else have a footprint, so a new form is safe by default.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from backscan.engine.classic.anchors import split_anchor
from backscan.engine.classic.variables import VARIABLE, expression_of
from backscan.errors import ExpressionSyntaxError
from backscan.languages.jmespath.syntax import Node, parse
from backscan.objects import Json
from backscan.policies.compiled import FieldPath, Footprint

_WHOLE: FieldPath = ()
_SETTINGS = ("elementScope", "failureAction", "failureActionOverrides", "allowExistingViolations")
# Their other children see only what the first has found.
_SEQUENCES = ("pipe", "flatten", "projection", "value_projection", "filter_projection")
_COMBINATIONS = (
    *("literal", "or", "and", "not_expression", "comparator", "function_expression"),
    *("multi_select_list", "multi_select_dict", "key_val_pair"),
)


def footprint_of(validate: Json) -> Footprint | None:
    paths = frozenset(_of_check(validate))
    return None if _WHOLE in paths else paths


def _of_check(check: Json) -> Iterator[FieldPath]:
    for name, value in check.items():
        if name in _SETTINGS or value is None:
            continue
        if name == "message":
            yield from _of_plain_text(value)
        elif name == "list":
            yield from _of_query(value)
        elif name in ("deny", "preconditions"):
            yield from _of_conditions(value)
        elif name == "pattern":
            yield from _of_pattern(value)
        elif name in ("anyPattern", "foreach") and isinstance(value, list):
            for each in value:
                is_entry = name == "foreach" and isinstance(each, dict)
                yield from _of_check(each) if is_entry else _of_pattern(each)
        else:
            yield _WHOLE


def _of_plain_text(value: Any) -> Iterator[FieldPath]:
    """What is substituted into text is searched for variables in turn, and so can name anything."""
    if "{{" in str(value) or "$(" in str(value):
        yield _WHOLE


def _of_pattern(pattern: Any) -> Iterator[FieldPath]:
    """That of a loop counts too: it is held against the object when an element is no mapping."""
    yield from _of_plain_text(pattern)
    if not isinstance(pattern, dict):
        yield _WHOLE
        return
    for key, inner in pattern.items():
        for top in _fields(key):
            if isinstance(inner, dict) and inner:
                yield from ((top, field) for each in inner for field in _fields(each))
            else:
                yield (top,)


def _fields(key: str) -> set[str]:
    return {key, split_anchor(key)[1]}


def _of_conditions(value: Any) -> Iterator[FieldPath]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _of_plain_text(key)
            yield from _of_plain_text(each) if key == "message" else _of_conditions(each)
    elif isinstance(value, list):
        for each in value:
            yield from _of_conditions(each)
    elif isinstance(value, str) and "$(" not in value and (variable := VARIABLE.fullmatch(value)):
        yield from _of_query(expression_of(variable))
    else:
        yield from _of_plain_text(value)


def _of_query(text: Any) -> Iterator[FieldPath]:
    try:
        paths = list(_paths(parse(str(text))))
    except ExpressionSyntaxError:
        paths = [_WHOLE]
    for path in paths:
        if path[:2] == ("request", "object"):
            yield path[2:4]
        # An element is part of its list, which has been counted.
        elif path[:2] != ("request", "operation") and not (path and path[0].startswith("element")):
            yield _WHOLE


def _paths(node: Node) -> Iterator[FieldPath]:
    """The values that a query takes, each as a whole, from the one that it is applied to."""
    if node.kind in _SEQUENCES:
        yield from _paths(node.children[0])
    elif node.kind in _COMBINATIONS:
        for child in node.children:
            yield from _paths(child)
    else:
        steps = node.children if node.kind == "chain" else (node,)
        path = tuple(step.value for step in takewhile(lambda step: step.kind == "field", steps))
        rest = steps[len(path) :]
        is_selection = rest and rest[0].kind in ("multi_select_list", "multi_select_dict")
        selected = list(_paths(rest[0])) if is_selection else []
        yield from (path + each for each in selected or [_WHOLE])
