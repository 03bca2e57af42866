"""A random text that a regular expression matches."""

import re
import string
from collections.abc import Iterator
from itertools import count
from random import Random
from typing import Any

from backscan import clock
from backscan.errors import EvaluationError
from backscan.limits import EVALUATION_STEPS
from backscan.values.regexes import compile_regex

# RE2 has no parser to offer. It has accepted the pattern, though, and it can tell which characters
# an atom matches, so only groups, alternatives and repeats are left to read here.
_TOKEN = re.compile(
    r"(?P<nothing>[$^]|\\[AzbB]|\(\?[a-zA-Z-]*\))"
    r"|(?P<open>\((?:\?P?<\w+>|\?[a-zA-Z-]*:)?)|(?P<close>\))|(?P<bar>\|)"
    r"|(?P<repeat>[*+?]|\{\d+(?:,\d*)?\})\??"
    r"|\\Q(?P<quoted>.*?)(?:\\E|\Z)"
    r"|(?P<set>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^]])*\]|\\[pPx]\{\^?\w+\}|\\[pP].|\\x..|\\.|\.)"
    r"|(?P<literal>.)",
    re.DOTALL,
)
_OPEN_REPEAT = 16
_MOST_DRAWS = EVALUATION_STEPS // 2
_REPEATS = {"*": "0,", "+": "1,", "?": "0,1"}
_PRINTABLE = string.digits + string.ascii_letters + string.punctuation + " "

# Each piece is characters to choose from, or a group; then how often it may come.
_Alternatives = list[list[tuple[Any, int, int]]]


def random_text(pattern: str) -> str:
    """Raises ValueError for a bad pattern, and EvaluationError for one that asks too much."""
    if not pattern:
        raise ValueError("the pattern is empty")
    compile_regex(pattern)
    return "".join(_draw(_group(_TOKEN.finditer(pattern)), clock.chance(), count()))


def _group(tokens: Iterator[re.Match[str]]) -> _Alternatives:
    alternatives: _Alternatives = [[]]
    for token in tokens:
        pieces = alternatives[-1]
        match token.lastgroup:
            case "close":
                break
            case "bar":
                alternatives.append([])
            case "open":
                pieces.append((_group(tokens), 1, 1))
            case "set":
                pieces.append((_characters(token[0]), 1, 1))
            case "literal" | "quoted" as kind:
                pieces += ((character, 1, 1) for character in token[kind])
            case "repeat" if pieces:
                repeat = token["repeat"]
                least, comma, most = _REPEATS.get(repeat, repeat.strip("{}")).partition(",")
                spare = _OPEN_REPEAT if comma else 0
                pieces[-1] = (pieces[-1][0], int(least), int(most or int(least) + spare))
    return alternatives


def _characters(atom: str) -> str:
    find = compile_regex(atom).findall
    characters = find(_PRINTABLE) or find("".join(map(chr, range(0xD800))))
    if not characters:
        raise ValueError("no character fits a part of the pattern")
    return "".join(characters)


def _draw(alternatives: _Alternatives, chance: Random, draws: Iterator[int]) -> Iterator[str]:
    for piece, least, most in chance.choice(alternatives):
        for _ in range(chance.randint(least, most)):
            if next(draws) > _MOST_DRAWS:
                raise EvaluationError(f"the pattern has more than {_MOST_DRAWS:,} elements")
            if isinstance(piece, str):
                yield chance.choice(piece)
            else:
                yield from _draw(piece, chance, draws)
