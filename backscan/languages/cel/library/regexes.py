"""Kubernetes' `find` and `findAll`, and the regex extension."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import CHARACTERS_PER_STEP
from backscan.languages.cel.functions import Library
from backscan.languages.cel.library.standard import searching
from backscan.languages.cel.values import NOTHING, Maybe
from backscan.values.regexes import compile_regex, every_match

library = Library()

_GROUP_REFERENCE = re.compile(r"\\(.?)", re.DOTALL)


def _matching_everywhere(text: str, pattern: str, *_: Any) -> int:
    """At worst there is a match at every character."""
    return searching(text, pattern) + len(text)


def _matches(text: str, pattern: str, count: int = -1) -> Iterator[re.Match[str]]:
    most = count if 0 <= count <= len(text) else None
    return islice(every_match(compile_regex(pattern), text), most)


@library.method("find", str, str, cost=searching)
def _find(text: str, pattern: str) -> str:
    match = compile_regex(pattern).search(text)
    return match[0] if match else ""


@library.method("findAll", str, str, cost=_matching_everywhere)
@library.method("findAll", str, str, int, cost=_matching_everywhere)
def _find_all(text: str, pattern: str, count: int = -1) -> list[str]:
    return [match[0] for match in _matches(text, pattern, count)]


def _only_group(pattern: str) -> int:
    groups = compile_regex(pattern).groups
    if groups > 1:
        raise EvaluationError(f'regular expression has more than one capturing group: "{pattern}"')
    return groups


@library.function("regex.extract", str, str, cost=searching)
def _extract(text: str, pattern: str) -> Maybe:
    group = _only_group(pattern)
    match = compile_regex(pattern).search(text)
    return Maybe(match[group]) if match and (match[group] or not group) else NOTHING


@library.function("regex.extractAll", str, str, cost=_matching_everywhere)
def _extract_all(text: str, pattern: str) -> list[str]:
    group = _only_group(pattern)
    return [match[group] for match in _matches(text, pattern) if match[group] or not group]


def _replacing(text: str, pattern: str, template: str, count: int = -1) -> int:
    turns = len(text) + 1
    return searching(text, pattern) + turns * (
        1 + template.count("\\") + len(template) // CHARACTERS_PER_STEP
    )


@library.function("regex.replace", str, str, str, cost=_replacing)
@library.function("regex.replace", str, str, str, int, cost=_replacing)
def _replace(text: str, pattern: str, template: str, count: int = -1) -> str:
    pieces, end = [], 0
    for match in _matches(text, pattern, count):
        pieces += [text[end : match.start()], _expand(template, match)]
        end = match.end()
    return "".join(pieces) + text[end:]


def _expand(template: str, match: re.Match[str]) -> str:
    groups = (match[0], *match.groups(""))
    known = {str(number): text for number, text in enumerate(groups)} | {"\\": "\\"}
    try:
        return _GROUP_REFERENCE.sub(lambda reference: known[reference[1]], template)
    except KeyError:
        raise EvaluationError(
            f"invalid replacement string '{template}': "
            "a backslash must come before a backslash or the number of a group"
        ) from None
