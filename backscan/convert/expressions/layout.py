"""Breaks a long CEL expression into indented lines."""

import re

_WIDTH = 88
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"| (?:&&|\|\||[?:+]) |, |.""", re.DOTALL)
# The loosest first.
_SEPARATORS = (", ", " : ", " ? ", " || ", " && ", " + ")
_LOOP_HEAD = re.compile(r"(?:\w+, ){1,2}")


def laid_out(text: str) -> str:
    """Text that has lines already is its author's, and stays."""
    return text if "\n" in text else "\n".join(_lines(text, ""))


def _lines(text: str, indent: str) -> list[str]:
    if len(indent + text) <= _WIDTH:
        return [indent + text]
    tokens = _outermost(text)
    for separator in _SEPARATORS:
        if cuts := [(start, end) for start, end in tokens if text[start:end] == separator]:
            return _cut(text, cuts, indent)
    groups = [(s, e) for s, e in tokens if text[s] in "([{" and e - s >= _WIDTH // 3]
    if not groups:
        return [indent + text]
    start, end = groups[-1]
    head = _LOOP_HEAD.match(text, start + 1)
    inside = head.end() if head else start + 1
    if inside == 1:
        body = _lines(text[1 : end - 1], indent + " ")
        lines = [indent + text[0] + body[0].lstrip(), *body[1:]]
    else:
        lines = _lines(text[:start], indent)
        lines[-1] += text[start:inside].rstrip()
        lines += _lines(text[inside : end - 1], indent + "  ")
    return [*lines[:-1], lines[-1] + text[end - 1 :]]


def _cut(text: str, cuts: list[tuple[int, int]], indent: str) -> list[str]:
    """Each part gets a line, but the words of a list share theirs."""
    lines: list[str] = []
    done = 0
    for start, end in [*cuts, (len(text), len(text))]:
        part, separator = text[done:start], text[start:end].rstrip()
        follows_word = bool(lines) and lines[-1].endswith("',") and part.startswith("'")
        if follows_word and ": " not in part and len(lines[-1] + part) < _WIDTH:
            lines[-1] += f" {part}"
        else:
            lines += _lines(part, indent)
        lines[-1] += separator
        done = end
    return lines


def _outermost(text: str) -> list[tuple[int, int]]:
    """The spans of the tokens, with all that is in brackets as one."""
    spans, depth, opened = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] in ("(", "[", "{"):
            opened = opened if depth else token.start()
            depth += 1
        elif token[0] in (")", "]", "}"):
            depth -= 1
            spans += [] if depth else [(opened, token.end())]
        elif not depth:
            spans.append(token.span())
    return spans
