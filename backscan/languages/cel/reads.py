"""Works out what an expression reads. Where it cannot follow a value, it counts all of that."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from backscan.languages.cel.macros import variable_count
from backscan.languages.cel.nodes import (
    Call,
    Index,
    ListOf,
    Literal,
    Name,
    Node,
    children,
    field_step,
)
from backscan.values.read_sets import ReadSet, read_whole

# These give back one of their operands, or a list of the same elements.
_PASSING = ("orValue", "or", "value", "+")
# These see no more of an operand than its shape.
_SHAPE_ONLY = ("has", "hasValue", "&&", "||", "!")
_QUANTIFIERS = ("all", "exists", "exists_one", "existsOne")


class Source(NamedTuple):
    """A place that a value may come from."""

    place: ReadSet
    # The value may be an element of a list there.
    is_element: bool = False


Sources = list[Source]
# Takes a name that no macro has bound, and the field that is selected from it, if one is. Gives
# the sources of that selection, or of the name. Raises UnboundedReadError.
Roots = Callable[[str, str | None], Sources]


def follow_expression(
    node: Node, roots: Roots, bound: Mapping[str, Sources] | None = None
) -> Sources:
    """Marks what is read on the way, and returns where the result comes from."""
    bound = bound or {}

    def follow(inner: Node) -> Sources:
        return follow_expression(inner, roots, bound)

    if isinstance(node, Name):
        return bound[node.name] if node.name in bound else roots(node.name, None)
    if step := field_step(node):
        if isinstance(step.operand, Name) and step.operand.name not in bound:
            return roots(step.operand.name, step.field)
        return [Source(each.place.at(step.field)) for each in follow(step.operand)]
    if isinstance(node, Index) and isinstance(node.key, Literal) and type(node.key.value) is int:
        return _elements(follow(node.operand))
    if isinstance(node, ListOf):
        return _union(*map(follow, children(node)))
    if isinstance(node, Call):
        if node.target and (count := variable_count(node)):
            return _follow_macro(node, node.target, count, roots, bound)
        if (found := _follow_call(node, follow)) is not None:
            return found
    for child in children(node):
        _read_whole(follow(child))
    return []


def _follow_call(node: Call, follow: Callable[[Node], Sources]) -> Sources | None:
    operands = children(node)
    if node.name in _PASSING:
        return _union(*map(follow, operands))
    if node.name == "?:":
        _, *branches = map(follow, operands)
        return _union(*branches)
    if node.name in _SHAPE_ONLY:
        _union(*map(follow, operands))
    elif node.name == "size" and len(operands) == 1:
        _read_keys(follow(operands[0]))
    elif node.name == "in" and isinstance(operands[0], Literal) and type(operands[0].value) is str:
        for each in follow(operands[1]):
            each.place.at(operands[0].value)
    else:
        return None
    return []


def _follow_macro(
    node: Call, target: Node, count: int, roots: Roots, bound: Mapping[str, Sources]
) -> Sources:
    names = [each.name for each in node.arguments[:count] if isinstance(each, Name)]
    rest = node.arguments[count:]

    def bodies(nodes: tuple[Node, ...], value: Sources) -> list[Sources]:
        inner = {**bound, **dict.fromkeys(names, value)}
        return [follow_expression(each, roots, inner) for each in nodes]

    if node.name == "bind":
        return bodies(rest[1:], follow_expression(rest[0], roots, bound))[0]
    looped = follow_expression(target, roots, bound)
    if count == 1 and node.name in (*_QUANTIFIERS, "filter", "map"):
        # A loop over a mapping goes through its keys.
        _read_keys(looped)
        results = bodies(rest, _elements(looped))
        return looped if node.name == "filter" else results[-1] if node.name == "map" else []
    _read_whole(_union(looped, *bodies(rest, [])))
    return []


def _elements(sources: Sources) -> Sources:
    return [Source(each.place, is_element=True) for each in sources]


def _union(*alternatives: Sources) -> Sources:
    return list(dict.fromkeys(each for sources in alternatives for each in sources))


def _read_keys(sources: Sources) -> None:
    for place, is_element in sources:
        place.has_keys = True
        place.has_element_keys |= is_element


def _read_whole(sources: Sources) -> None:
    read_whole(each.place for each in sources)
