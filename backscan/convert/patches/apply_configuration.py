"""A strategic merge of plain fields, as an ApplyConfiguration, which reads better."""

from dataclasses import replace
from typing import Any

from backscan.cluster.shapes import Shape
from backscan.convert.expressions.field_types import Sort
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import Cel, is_identifier, literal, map_of
from backscan.convert.expressions.values import Value, member, whole
from backscan.convert.patches.operations import written
from backscan.engine.classic.anchors import Anchor, split_anchor


def configuration(
    patch: Any, value: Value, shape: Shape | None, scope: Scope, type_name: str = "Object"
) -> Cel | None:
    """None where the two would differ: for lists, removals, conditions and atomic mappings."""
    if not isinstance(patch, dict) or not patch or (shape and shape.atomic_map):
        return None
    entries: dict[str, Cel] = {}
    for key, inner in patch.items():
        anchor, name = split_anchor(key)
        old = member(value, name)
        if anchor is None and isinstance(inner, dict):
            new = configuration(
                inner, old, shape and shape.child(name), scope, f"{type_name}.{name}"
            )
        elif isinstance(inner, dict | list | None) or anchor not in (None, Anchor.ADD_IF_ABSENT):
            new = None
        elif anchor:
            given = scope.template(inner)
            new = whole(replace(old, otherwise=given.otherwise)) if given.is_constant else None
        else:
            new = written(scope.template(inner))
        if new is None or old.sort is Sort.UNKNOWN:
            return None
        entries[name] = new
    if value.type.items or not all(map(is_identifier, entries)):
        is_text = value.type.element.sort is Sort.TEXT
        pairs = [(literal(name), each) for name, each in entries.items()]
        return map_of(pairs, is_mixed=len(pairs) > 1 and not is_text)
    return Cel(
        f"{type_name}{{{', '.join(f'{name}: {new.text}' for name, new in entries.items())}}}"
    )
