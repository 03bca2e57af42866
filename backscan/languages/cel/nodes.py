"""The syntax tree. An operator is a call whose name is its symbol."""

from typing import Any, NamedTuple, TypeAlias


class Literal(NamedTuple):
    value: Any


class Name(NamedTuple):
    name: str
    # Where it starts in the text.
    position: int


class Select(NamedTuple):
    operand: "Node"
    field: str
    optional: bool = False


class Index(NamedTuple):
    operand: "Node"
    key: "Node"
    optional: bool = False


class Call(NamedTuple):
    name: str
    arguments: tuple["Node", ...]
    target: "Node | None" = None


class Element(NamedTuple):
    value: "Node"
    optional: bool


class MapEntry(NamedTuple):
    key: "Node"
    value: "Node"
    optional: bool


class ListOf(NamedTuple):
    elements: tuple[Element, ...]


class MapOf(NamedTuple):
    """A map literal or, with a type name, a message literal."""

    entries: tuple[MapEntry, ...]
    type_name: str = ""


Node: TypeAlias = Literal | Name | Select | Index | Call | ListOf | MapOf


def dotted_name(node: Node | None) -> str:
    """`a.b.c` where the node is just that, and otherwise nothing."""
    fields = []
    while isinstance(node, Select) and not node.optional:
        fields.append(node.field)
        node = node.operand
    return ".".join([node.name, *reversed(fields)]) if isinstance(node, Name) else ""


def children(node: Node) -> list[Node]:
    match node:
        case Select():
            return [node.operand]
        case Index():
            return [node.operand, node.key]
        case Call():
            return [*([node.target] if node.target else []), *node.arguments]
        case ListOf():
            return [each.value for each in node.elements]
        case MapOf():
            return [part for each in node.entries for part in (each.key, each.value)]
    return []


def field_step(node: Node) -> Select | None:
    """The node as a selection, since `a['b']` reads just what `a.b` does."""
    if isinstance(node, Index) and isinstance(node.key, Literal) and type(node.key.value) is str:
        return Select(node.operand, node.key.value, node.optional)
    return node if isinstance(node, Select) else None
