"""Rewords CEL about a Pod so that it reads a controller's pod template, however it is spelt."""

import re
from typing import Any

from backscan.engine.pod_templates import OWN_METADATA
from backscan.errors import ExpressionSyntaxError
from backscan.languages.cel.macros import free_names
from backscan.languages.cel.nodes import Name
from backscan.languages.cel.parser import parse

_TEMPLATE_METADATA = ("labels", "annotations", "finalizers")
_EXPRESSION_FIELDS = ("expression", "messageExpression", "valueExpression")
_OBJECTS = ("object", "oldObject")
_GAP = r"(?:\s|//[^\n]*+)*+"
_STEP = re.compile(
    rf"""{_GAP}(?:\.{_GAP}\??{_GAP}`?(?P<field>\w++)`?(?!\s*\()"""
    r"""|\[\s*\??\s*(?P<quote>['"])(?P<key>\w+)(?P=quote)\s*\])"""
)
_IS_OPTIONAL = re.compile(rf"{_GAP}[.\[]{_GAP}\?")
_NULL_TEST = re.compile(r"\s*[=!]=\s*null\b")
_CLOSING = re.compile(r"\s*\)")


def moved_expressions(value: Any, template_path: tuple[str, ...]) -> Any:
    """A copy of any part of a policy with each CEL expression moved. Other text is left alone."""
    if isinstance(value, list):
        return [moved_expressions(each, template_path) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: moved_expression(each, template_path)
        if key in _EXPRESSION_FIELDS and isinstance(each, str)
        else moved_expressions(each, template_path)
        for key, each in value.items()
    }


def moved_expression(text: str, template_path: tuple[str, ...]) -> str:
    """Text that does not parse comes back as it is, for its compiler to refuse."""
    try:
        names = sorted(free_names(parse(text)), key=lambda name: name.position)
    except ExpressionSyntaxError:
        return text
    pieces, done = [], 0
    for name in names:
        if (end := _end_of_object(text, name)) and (
            move := _move(text, name.position, end, template_path)
        ):
            pieces += [text[done : name.position], move[0]]
            done = move[1]
    return "".join([*pieces, text[done:]])


def _end_of_object(text: str, name: Name) -> int | None:
    end = name.position + len(name.name)
    if name.name == "request":
        field, end = _step(text, end)
        return end if field in _OBJECTS else None
    return end if name.name in _OBJECTS else None


def _step(text: str, position: int) -> tuple[str, int]:
    """The field that is selected at this place, if any, and where the selection ends."""
    step = _STEP.match(text, position)
    return (step["field"] or step["key"], step.end()) if step else ("", position)


def _move(text: str, start: int, end: int, path: tuple[str, ...]) -> tuple[str, int] | None:
    """What to write from `start` on, and where the text that it replaces ends."""
    root = text[start:end]
    is_optional = bool(_IS_OPTIONAL.match(text, end))
    template = root + "".join(f".?{key}" if is_optional else f".{key}" for key in path)
    field, after = _step(text, end)
    if field == "spec":
        return template, end
    if field == "metadata" and (inner := _step(text, after)[0]):
        if inner in OWN_METADATA:
            return None
        # Every Pod has metadata, but a template need not.
        return (template, end) if is_optional else (f"{template}.?metadata.orValue({{}})", after)
    # The whole object or its metadata is handed on, so a Pod's must stand in its place.
    if root not in ("object", "request.object") or _NULL_TEST.match(text, after):
        return None
    if not field:
        return _pod(root, path), end
    is_tested = text.endswith("has(", 0, start) and _CLOSING.match(text, after)
    if field != "metadata" or is_tested:
        return None
    metadata = _metadata(root, path)
    return f"optional.of({metadata})" if is_optional else metadata, after


def _pod(root: str, path: tuple[str, ...]) -> str:
    own = _entries(root, ("apiVersion", "kind", "status"))
    spec = _entries(".".join((root, *path)), ("spec",))
    return f"{{{own}, 'metadata': {_metadata(root, path)}, {spec}}}"


def _metadata(root: str, path: tuple[str, ...]) -> str:
    own = _entries(f"{root}.metadata", OWN_METADATA)
    return f"{{{own}, {_entries('.'.join((root, *path, '?metadata')), _TEMPLATE_METADATA)}}}"


def _entries(source: str, fields: tuple[str, ...]) -> str:
    return ", ".join(f"?'{field}': {source}.?{field}" for field in fields)
