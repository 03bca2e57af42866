"""Parses CEL by precedence climbing. A generated parser costs more to build than a small scan."""

import math
from collections.abc import Callable
from typing import TypeVar

from backscan import limits
from backscan.errors import ExpressionSyntaxError
from backscan.languages.cel.nodes import (
    Call,
    Element,
    Entry,
    Index,
    ListOf,
    Literal,
    MapOf,
    Name,
    Node,
    Select,
    dotted_name,
)
from backscan.languages.cel.tokens import Token, read_string, syntax_error, tokenize
from backscan.languages.cel.values import LARGEST_INT, LARGEST_UINT, SMALLEST_INT, UInt

_LEVELS = ("||", "&&", "== != < <= > >= in", "+ -", "* / %")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_KEYWORDS = {"true": True, "false": False, "null": None}
_RESERVED = frozenset(
    {"as", "break", "const", "continue", "else", "for", "function", "if", "import", "let"}
    | {"loop", "package", "namespace", "return", "var", "void", "while"}
)
_Item = TypeVar("_Item")


def parse(source: str) -> Node:
    if len(source) > limits.EXPRESSION_CHARACTERS:
        raise ExpressionSyntaxError(
            f"the expression is longer than {limits.EXPRESSION_CHARACTERS:,} characters"
        )
    parser = _Parser(source)
    tree = parser.expression()
    parser.expect("end", "an operator")
    return tree


class _Parser:
    def __init__(self, source: str) -> None:
        self._source = source
        self._ahead = tokenize(source)[::-1]
        self._depth = 0

    def expect(self, kind: str, wanted: str = "") -> Token:
        if self._ahead[-1].kind != kind:
            raise self._unexpected(self._ahead[-1], wanted or repr(kind))
        return self._ahead.pop()

    def expression(self) -> Node:
        self._depth += 1
        if self._depth > limits.NESTING_DEPTH:
            problem = f"nested more than {limits.NESTING_DEPTH} deep"
            raise syntax_error(self._source, self._ahead[-1], problem)
        node = self._binary(1)
        if self._take("?"):
            chosen = self._binary(1)
            self.expect(":")
            node = Call("?:", (node, chosen, self.expression()))
        self._depth -= 1
        return node

    def _take(self, kind: str) -> bool:
        found = self._ahead[-1].kind == kind
        if found:
            self._ahead.pop()
        return found

    def _unexpected(self, token: Token, wanted: str) -> ExpressionSyntaxError:
        found = "the end" if token.kind == "end" else repr(token.text[:40])
        if token.kind == "stray" and token.text in "'\"":
            found = "a string that is not closed"
        return syntax_error(self._source, token, f"expected {wanted}, found {found}")

    def _binary(self, lowest: int) -> Node:
        node = self._unary()
        while (level := _PRECEDENCE.get(self._ahead[-1].kind, 0)) >= lowest:
            sign = self._ahead.pop().kind
            operands = [node, self._binary(level + 1)]
            while sign in ("&&", "||") and self._take(sign):
                operands.append(self._binary(level + 1))
            node = Call(sign, tuple(operands))
        return node

    def _unary(self) -> Node:
        sign = self._ahead[-1].kind
        count = 0
        while sign in ("!", "-") and self._take(sign):
            count += 1
        if sign == "-" and count == 1 and self._ahead[-1].kind in ("integer", "double"):
            return self._suffixes(self._number(self._ahead.pop(), -1))
        operand = self._suffixes(self._primary())
        return Call(sign, (operand,)) if count % 2 else operand

    def _suffixes(self, node: Node) -> Node:
        while True:
            if self._take("."):
                optional = self._take("?")
                field = self._field()
                if not optional and self._take("("):
                    node = Call(field, self._arguments(), node)
                else:
                    node = Select(node, field, optional)
            elif self._take("["):
                optional = self._take("?")
                node = Index(node, self.expression(), optional)
                self.expect("]")
            elif self._ahead[-1].kind == "{" and (type_name := dotted_name(node)):
                self._ahead.pop()
                node = MapOf(self._items(self._message_field, "}"), type_name)
            else:
                return node

    def _primary(self) -> Node:
        token = self._ahead.pop()
        match token.kind:
            case "name" | ".":
                name = token if token.kind == "name" else self.expect("name", "a name")
                if name.text in _RESERVED:
                    raise syntax_error(self._source, name, f"reserved identifier: {name.text}")
                return Call(name.text, self._arguments()) if self._take("(") else Name(name.text)
            case "string":
                try:
                    return Literal(read_string(token.text))
                except ValueError as error:
                    raise syntax_error(self._source, token, str(error)) from None
            case "integer" | "double":
                return self._number(token, 1)
            case "-" if self._ahead[-1].kind in ("integer", "double"):
                return self._number(self._ahead.pop(), -1)
            case "true" | "false" | "null":
                return Literal(_KEYWORDS[token.kind])
            case "(":
                node = self.expression()
                self.expect(")")
                return node
            case "[":
                return ListOf(self._items(self._element, "]"))
            case "{":
                return MapOf(self._items(self._entry, "}"))
        raise self._unexpected(token, "a value")

    def _number(self, token: Token, sign: int) -> Node:
        text = token.text.lower()
        digits = text.removesuffix("u").removeprefix("0x").lstrip("0") or "0"
        if token.kind == "double":
            if math.isfinite(float(text)):
                return Literal(sign * float(text))
        elif len(digits) <= len(str(LARGEST_UINT)):
            number = int(digits, 16 if text.startswith("0x") else 10)
            if text.endswith("u") and number <= LARGEST_UINT:
                return Literal(UInt(number)) if sign > 0 else Call("-", (Literal(UInt(number)),))
            if SMALLEST_INT <= sign * number <= LARGEST_INT:
                return Literal(sign * number)
        raise syntax_error(self._source, token, "the number is out of range")

    def _field(self) -> str:
        if self._ahead[-1].kind == "quoted":
            return self._ahead.pop().text[1:-1]
        return self.expect("name", "a field name").text

    def _arguments(self) -> tuple[Node, ...]:
        if self._take(")"):
            return ()
        arguments = [self.expression()]
        while self._take(","):
            arguments.append(self.expression())
        self.expect(")", "',' or ')'")
        return tuple(arguments)

    def _items(self, read: Callable[[], _Item], closer: str) -> tuple[_Item, ...]:
        items = []
        while not self._take(closer):
            items.append(read())
            if not self._take(","):
                self.expect(closer, f"',' or {closer!r}")
                break
        return tuple(items)

    def _element(self) -> Element:
        optional = self._take("?")
        return Element(self.expression(), optional)

    def _entry(self) -> Entry:
        optional = self._take("?")
        key = self.expression()
        self.expect(":")
        return Entry(key, self.expression(), optional)

    def _message_field(self) -> Entry:
        optional = self._take("?")
        key = Literal(self._field())
        self.expect(":")
        return Entry(key, self.expression(), optional)
