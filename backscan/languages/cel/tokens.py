"""Cuts an expression into tokens, and reads the values of its literals."""

import re
from typing import NamedTuple

from backscan.errors import ExpressionSyntaxError

_TOKEN = re.compile(
    r"""
    (?:[ \t\r\n\f]++|//[^\n]*+)*+
    (?:(?P<string>
        (?:[bB]?[rR]|[rR][bB])(?:"{3}.*?"{3}|'{3}.*?'{3}|"[^"\r\n]*+"|'[^'\r\n]*+')
        |[bB]?(?:"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}
            |"(?:\\.|[^\\"\r\n])*+"|'(?:\\.|[^\\'\r\n])*+'))
    |(?P<double>[0-9]*+\.[0-9]++(?:[eE][+-]?[0-9]+)?|[0-9]++[eE][+-]?[0-9]+)
    |(?P<integer>(?:0[xX][0-9a-fA-F]+|[0-9]+)[uU]?)
    |(?P<symbol>&&|\|\||[<>=!]=|[-+*/%!<>?:.,()\[\]{}]|(?:in|true|false|null)\b)
    |(?P<name>[_a-zA-Z]\w*)
    |(?P<quoted>`[\w./ -]+`)
    |(?P<end>\Z)
    |(?P<stray>.))
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(
    r"\\(?:([0-3][0-7]{2})|[xX]([0-9a-fA-F]{2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))", re.DOTALL
)
_SHORT_ESCAPES = dict(zip("abfnrtv\\'\"`?", "\a\b\f\n\r\t\v\\'\"`?", strict=True))


class Token(NamedTuple):
    """The kind of a symbol or a keyword is its own text."""

    kind: str
    text: str
    position: int


def tokenize(source: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(source):
        kind = str(match.lastgroup)
        text = match[kind]
        tokens.append(Token(text if kind == "symbol" else kind, text, match.start(kind)))
        if kind == "stray":
            break
    return tokens


def syntax_error(source: str, token: Token, problem: str) -> ExpressionSyntaxError:
    line = source.count("\n", 0, token.position) + 1
    column = token.position - source.rfind("\n", 0, token.position)
    return ExpressionSyntaxError(f"syntax error at {line}:{column}: {problem}")


def read_string(literal: str) -> str | bytes:
    """Raises ValueError for a bad escape."""
    quoted = literal.lstrip("bBrR")
    prefix = literal[: -len(quoted)].lower()
    width = 3 if len(quoted) >= 6 and quoted[:3] == quoted[0] * 3 else 1
    body = quoted[width:-width].replace("\r\n", "\n").replace("\r", "\n")
    is_bytes = "b" in prefix
    if is_bytes:
        # One character to a byte, so that the escapes of both kinds of literal read alike.
        body = body.encode().decode("latin-1")
    if "r" not in prefix:
        body = _ESCAPE.sub(lambda escape: _unescape(escape, is_bytes), body)
    return body.encode("latin-1") if is_bytes else body


def _unescape(escape: re.Match[str], is_bytes: bool) -> str:
    octal, hexadecimal, unicode, short = escape.groups()
    if octal or hexadecimal:
        return chr(int(octal, 8) if octal else int(hexadecimal, 16))
    if short in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[short]
    if unicode and not is_bytes:
        point = int(unicode[1:], 16)
        if point < 0xD800 or 0xDFFF < point <= 0x10FFFF:
            return chr(point)
    raise ValueError(f"invalid escape {escape[0]}")
