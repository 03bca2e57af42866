"""What an unquoted YAML scalar means to kubectl, which follows neither YAML 1.1 nor 1.2."""

import math
import re

from backscan.values.go_numbers import whole_if_possible

Scalar = str | int | float | bool | None

_SPELLINGS: tuple[tuple[Scalar, str], ...] = (
    (True, "y yes on true"),
    (False, "n no off false"),
    (None, "~ null"),
    (math.inf, ".inf +.inf .Inf +.Inf"),
    (-math.inf, "-.inf -.Inf"),
)
WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in _SPELLINGS
    for word in words.split()
    for spelling in (word, word.capitalize(), word.upper())
} | {"": None, ".nan": math.nan, ".NaN": math.nan, ".NAN": math.nan}

NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(
    r"[-+]?(?:0x[0-9a-f]+|0o[0-7]+|0b[01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})", re.IGNORECASE
)
# Underscores count for nothing, except after a leading point, where they must be between digits.
_MISPLACED_UNDERSCORE = re.compile(r"(?=\.).*(?:[^0-9]_|_(?![0-9]))")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")


def plain_value(text: str) -> Scalar:
    if text in WORDS:
        return WORDS[text]
    if text[0] not in NUMBER_STARTS or _MISPLACED_UNDERSCORE.match(text):
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= whole < 2**64:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        return whole_if_possible(number)
    return text


def key_text(key: str | int | float | bool) -> str:
    return key if isinstance(key, str) else str(key).lower()
