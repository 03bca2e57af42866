"""Breaks a long CEL expression into indented lines."""

import re

_WIDTH = 88
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"| (?:&&|\|\||[?:+]) |, |.""", re.DOTALL)
# The loosest first.
_SEPARATORS = ((" ? ", " : "), (" || ",), (" && ",), (" + ",))
_LOOP_HEAD = re.compile(r"(?:\w+, ){1,2}")


def laid_out(text: str) -> str:
    """Text that has lines already is its author's, and stays."""
    return text if "\n" in text else "\n".join(_lines(text, ""))


def _lines(text: str, indent: str) -> list[str]:
    if len(indent + text) <= _WIDTH:
        return [indent + text]
    tokens = _outermost(text)
    for separators in ((", ",), *_SEPARATORS):
        if cuts := [(start, end) for start, end in tokens if text[start:end] in separators]:
            return _cut(text, cuts, indent)
    groups = [(start, end) for start, end in tokens if text[start] in "([{"]
    start, end = max(groups, key=lambda group: group[1] - group[0], default=(0, 0))
    if end - start < _WIDTH // 3:
        return [indent + text]
    head = _LOOP_HEAD.match(text, start + 1)
    inside = head.end() if head else start + 1
    *body, last = _lines(text[inside : end - 1], indent + "  ")
    return [indent + text[:inside].rstrip(), *body, last + text[end - 1 :]]


def _cut(text: str, cuts: list[tuple[int, int]], indent: str) -> list[str]:
    lines, done = [], 0
    for start, end in cuts:
        lines += _lines(text[done:start], indent)
        lines[-1] += text[start:end].rstrip()
        done = end
    return lines + _lines(text[done:], indent)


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
