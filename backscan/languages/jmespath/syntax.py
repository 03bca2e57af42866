"""Parses with the `jmespath` package, amended where Kyverno reads differently."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from jmespath.exceptions import IncompleteExpressionError, LexerError, ParseError
from jmespath.lexer import Lexer
from jmespath.parser import Parser

from backscan.errors import ExpressionSyntaxError
from backscan.limits import EXPRESSION_CHARACTERS, NESTING_DEPTH
from backscan.values.json_text import read_json

_RAW_STRING = re.compile(r"'((?:\\'|[^'])*+)'")
# Runs of one operator become one node, so that a long run is not deep.
_RUNS = {
    "subexpression": "chain",
    "index_expression": "chain",
    "pipe": "pipe",
    "or_expression": "or",
    "and_expression": "and",
}


class Node(NamedTuple):
    kind: str
    value: Any = None
    children: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def parse(text: str) -> Node:
    if len(text) > EXPRESSION_CHARACTERS:
        raise _invalid(f"it is longer than {EXPRESSION_CHARACTERS:,} characters")
    if not text.strip():
        raise _invalid("it is empty")
    try:
        return _node(_Parser().tree(text), NESTING_DEPTH)
    except (IncompleteExpressionError, IndexError):
        raise _invalid("it ends too soon") from None
    except LexerError as error:
        raise _invalid(f"{error.message} at character {error.lexer_position + 1}") from None
    except ParseError as error:
        token = json.dumps(error.token_value)[:40]
        raise _invalid(f"unexpected {token} at character {error.lex_position + 1}") from None
    except RecursionError:
        raise _invalid(f"it nests deeper than {NESTING_DEPTH} levels") from None
    except ValueError:
        raise _invalid("an index is out of range") from None


def _invalid(reason: str) -> ExpressionSyntaxError:
    return ExpressionSyntaxError(f"is not valid JMESPath: {reason}")


def _node(tree: dict[str, Any], room: int) -> Node:
    if not room:
        raise RecursionError
    kind, children = tree["type"], tree["children"]
    if kind == "slice":
        return Node(kind, slice(*children))
    if kind == "identity":
        return Node("current")
    if kind in _RUNS:
        kind, pending, children = _RUNS[kind], [tree], []
        while pending:
            part = pending.pop()
            if _RUNS.get(part["type"]) == kind:
                pending += reversed(part["children"])
            else:
                children.append(part)
    return Node(kind, tree.get("value"), tuple(_node(child, room - 1) for child in children))


class _Lexer(Lexer):  # type: ignore[misc]
    def _consume_literal(self) -> dict[str, Any]:
        """Text that is not JSON is refused, where the package would take it for a string."""
        start = self._position
        text = self._consume_until("`").replace("\\`", "`")
        try:
            return {"type": "literal", "value": read_json(text), "start": start}
        except ValueError:
            raise LexerError(start, text, "the literal is not JSON") from None

    def _consume_raw_string_literal(self) -> dict[str, Any]:
        """A backslash escapes a quote and nothing else, not even another backslash."""
        start = self._position
        match = _RAW_STRING.match(self._expression, start)
        if not match:
            raise LexerError(start, "'", "Unclosed ' delimiter")
        for _ in match[0]:
            self._next()
        return {"type": "literal", "value": match[1].replace("\\'", "'"), "start": start}


class _Parser(Parser):  # type: ignore[misc]
    def tree(self, text: str) -> Any:
        self._tokens = list(_Lexer().tokenize(text))
        tree = self._expression()
        self._match("eof")
        return tree

    def _token_led_lbracket(self, left: Any) -> Any:
        """The package forgets that a slice projects when it follows an index."""
        if self._current_token() in ("number", "colon"):
            return self._project_if_slice(left, self._parse_index_expression())
        return super()._token_led_lbracket(left)
