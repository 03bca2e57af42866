"""cel-python's grammar with our extensions, and the wording of its syntax errors."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import cast

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from backscan import limits
from backscan.errors import ExpressionSyntaxError
from backscan.languages.cel.nodes import Node
from backscan.languages.cel.tree_builder import TokenError, TreeBuilder

_NUMBERS = frozenset({"INT_LIT", "UINT_LIT", "FLOAT_LIT"})
_OPENERS = frozenset({"LPAR", "LSQB", "LBRACE"})
_CLOSERS = {"RPAR": "')'", "RSQB": "']'", "RBRACE": "'}'"}
_ENDS_OF_OPERANDS = frozenset(
    {*_NUMBERS, *_CLOSERS, "IDENT", "QUOTED_IDENT", "BOOL_LIT", "NULL_LIT"}
    | {"STRING_LIT", "MLSTRING_LIT", "BYTES_LIT"}
)
# The first of these that the parser would have taken names what is missing.
_WANTED = {
    "INT_LIT": "a value",
    "QUOTED_IDENT": "a field name",
    "IDENT": "a name",
    "$END": "an operator",
    "COLON": "':'",
    **_CLOSERS,
}


def syntax_tree(source: str) -> Node:
    try:
        return cast(Node, _parser().parse(source))
    except TokenError as error:
        position, problem = error.position, str(error)
    except (UnexpectedToken, UnexpectedCharacters) as error:
        position, found = _found(source, error)
        acceptable = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
        problem = f"expected {_wanted(acceptable)}, found {found}"
    line = source.count("\n", 0, position) + 1
    column = position - source.rfind("\n", 0, position)
    raise ExpressionSyntaxError(f"syntax error at {line}:{column}: {problem}")


@cache
def _parser() -> Lark:
    # celpy's own parser takes no extensions, and importing it would load its evaluator too.
    package = find_spec("celpy")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("cel-python is not installed", name="celpy")
    parts = Path(package.origin).with_name("cel.lark"), Path(__file__).with_name("extensions.lark")
    return Lark(
        "\n".join(part.read_text(encoding="utf-8") for part in parts),
        start="expr",
        parser="lalr",
        # The contextual lexer would read `a inner` as `a in ner`.
        lexer="basic",
        postlex=_Tokens(),
        transformer=TreeBuilder(),
    )


class _Tokens(PostLex):
    """Bounds the nesting, and reads `a -1` as a subtraction."""

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth, after_operand = 1, False
        # The depth just inside each open bracket. A chain of `?:` nests until the next comma.
        opened = [depth]
        for token in stream:
            kind = token.type
            if kind in _OPENERS:
                depth += 1
                opened.append(depth)
            elif kind in _CLOSERS and len(opened) > 1:
                depth = opened.pop() - 1
            elif kind == "COMMA":
                depth = opened[-1]
            elif after_operand and kind == "QMARK":
                depth += 1
            elif after_operand and kind in _NUMBERS and token.startswith("-"):
                yield token.update("MINUS", "-")
                token = token.update(value=token[1:])
            if depth > limits.NESTING_DEPTH:
                raise TokenError(token, f"nested more than {limits.NESTING_DEPTH} deep")
            after_operand = kind in _ENDS_OF_OPERANDS
            yield token


def _found(source: str, error: UnexpectedToken | UnexpectedCharacters) -> tuple[int, str]:
    if isinstance(error, UnexpectedCharacters):
        found = "a string that is not closed" if error.char in "'\"" else repr(error.char)
        return error.pos_in_stream or 0, found
    if error.token.type == "$END":
        return len(source), "the end"
    return error.token.start_pos or 0, repr(error.token[:40])


def _wanted(acceptable: set[str]) -> str:
    kind = next((each for each in _WANTED if each in acceptable), "$END")
    return f"',' or {_WANTED[kind]}" if "COMMA" in acceptable else _WANTED[kind]
