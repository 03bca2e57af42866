"""Makes our syntax tree while the grammar's rules are reduced. Each method is named for a rule."""

from collections.abc import Callable
from typing import Any

from lark import Token, Transformer, v_args

from backscan.languages.cel.constants import read_number, read_string
from backscan.languages.cel.nodes import (
    Call,
    Element,
    Index,
    ListOf,
    Literal,
    MapEntry,
    MapOf,
    Name,
    Node,
    Select,
    dotted_name,
)

_KEYWORDS = {"true": True, "false": False, "null": None}
_RESERVED = frozenset(
    {"as", "break", "const", "continue", "else", "for", "function", "if", "import", "let"}
    | {"loop", "package", "namespace", "return", "var", "void", "while"}
)
# An operator, and the operand on its left.
_Left = tuple[str, Node]


class TokenError(Exception):
    """The grammar accepts the token, but CEL does not."""

    def __init__(self, token: Token, problem: str) -> None:
        super().__init__(problem)
        self.position = token.start_pos or 0


def _left_of(sign: str) -> Callable[[Any, Node], _Left]:
    return lambda _builder, operand: (sign, operand)


@v_args(inline=True)
class TreeBuilder(Transformer[Token, Node]):
    def expr(self, condition: list[Node], chosen: list[Node] | None, other: Node | None) -> Node:
        if chosen is None or other is None:
            return _joined("||", condition)
        return Call("?:", (_joined("||", condition), _joined("||", chosen), other))

    def conditionalor(self, earlier: list[Node] | None, last: list[Node]) -> list[Node]:
        return self.conditionaland(earlier, _joined("&&", last))

    def conditionaland(self, earlier: list[Node] | None, last: Node) -> list[Node]:
        """A chain stays flat, so that its length is no depth."""
        operands = earlier or []
        operands.append(last)
        return operands

    def relation(self, left: _Left | None, right: Node) -> Node:
        return Call(left[0], (left[1], right)) if left else right

    addition = multiplication = relation
    relation_lt, relation_le = _left_of("<"), _left_of("<=")
    relation_gt, relation_ge = _left_of(">"), _left_of(">=")
    relation_eq, relation_ne, relation_in = _left_of("=="), _left_of("!="), _left_of("in")
    addition_add, addition_sub = _left_of("+"), _left_of("-")
    multiplication_mul, multiplication_div = _left_of("*"), _left_of("/")
    multiplication_mod = _left_of("%")

    def unary(self, *parts: Any) -> Any:
        *signs, operand = parts
        return Call(signs[0], (operand,)) if len(signs) % 2 else operand

    def unary_not(self) -> str:
        return "!"

    def unary_neg(self) -> str:
        return "-"

    def member(self, node: Node) -> Node:
        return node

    primary = paren_expr = member

    def member_dot(self, operand: Node, field: Token) -> Node:
        return Select(operand, field.strip("`"))

    def optional_dot(self, operand: Node, field: Token) -> Node:
        return Select(operand, field.strip("`"), optional=True)

    def member_dot_arg(self, target: Node, name: Token, arguments: tuple[Node, ...] | None) -> Node:
        return Call(str(name), arguments or (), target)

    def member_index(self, operand: Node, key: Node) -> Node:
        return Index(operand, key)

    def optional_index(self, operand: Node, key: Node) -> Node:
        return Index(operand, key, optional=True)

    def member_object(self, operand: Node, brace: Token, *entries: MapEntry) -> Node:
        if type_name := dotted_name(operand):
            return MapOf(entries, type_name)
        raise TokenError(brace, "expected an operator, found '{'")

    def ident(self, name: Token) -> Node:
        return Name(_unreserved(name), name.start_pos or 0)

    def ident_arg(self, name: Token, arguments: tuple[Node, ...] | None) -> Node:
        return Call(_unreserved(name), arguments or ())

    dot_ident, dot_ident_arg = ident, ident_arg

    def exprlist(self, *nodes: Node) -> tuple[Node, ...]:
        return nodes

    def list_lit(self, *elements: Element) -> Node:
        return ListOf(elements)

    def map_lit(self, *entries: MapEntry) -> Node:
        return MapOf(entries)

    def element(self, mark: Token | None, value: Node) -> Element:
        return Element(value, bool(mark))

    def entry(self, mark: Token | None, key: Node, value: Node) -> MapEntry:
        return MapEntry(key, value, bool(mark))

    def field_entry(self, mark: Token | None, field: Token, value: Node) -> MapEntry:
        return MapEntry(Literal(field.strip("`")), value, bool(mark))

    def literal(self, token: Token) -> Node:
        text = str(token)
        try:
            if token.type == "UINT_LIT" and text.startswith("-"):
                return Call("-", (Literal(read_number(text[1:])),))
            if token.type in ("INT_LIT", "UINT_LIT", "FLOAT_LIT"):
                return Literal(read_number(text))
            return Literal(_KEYWORDS[text] if text in _KEYWORDS else read_string(text))
        except ValueError as error:
            raise TokenError(token, str(error)) from None


def _joined(sign: str, operands: list[Node]) -> Node:
    return Call(sign, tuple(operands)) if len(operands) > 1 else operands[0]


def _unreserved(name: Token) -> str:
    if name in _RESERVED:
        raise TokenError(name, f"reserved identifier: {name}")
    return str(name)
