"""Kyverno's functions on text."""

import posixpath
import re
import struct
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from backscan.languages.jmespath.budget import check_length
from backscan.languages.jmespath.functions.signatures import Library
from backscan.values.images import parse_image
from backscan.values.json_text import valid_text
from backscan.values.random_text import random_text
from backscan.values.regexes import compile_regex, every_match, has_match
from backscan.values.versions import Version, parse_version, parse_version_range
from backscan.values.wildcards import wildcard_match

_TEXT = "string|number"
_REFERENCE = re.compile(r"\$(?:(\$)|(\w+)|\{(\w+)\})")

library = Library()
library.add("compare", lambda left, right: (left > right) - (left < right), "string", "string")
library.add("random", random_text, "string")
library.add("trim", str.strip, "string", "string")
library.add("trim_prefix", str.removeprefix, "string", "string")
library.add("truncate", lambda text, length: text[: max(int(length), 0)], "string", "number")


def single_precision_text(value: Any) -> str:
    """Kyverno keeps only single precision here: 123456789 reads as `123456790`."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float):
        raise ValueError("needs a string, a number or a boolean")
    single = struct.pack("<f", float(value))
    (rounded,) = struct.unpack("<f", single)
    candidates = (f"{rounded:.{places}e}" for places in range(9))
    shortest = next(text for text in candidates if struct.pack("<f", float(text)) == single)
    return f"{Decimal(shortest).normalize():f}"


@library.define("string")
def to_lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)


@library.define("string")
def to_upper(text: str) -> str:
    """Letter for letter, as in Go: `ß` stays."""
    if text.isascii():
        return text.upper()
    return "".join(letter.upper() if len(letter.upper()) == 1 else letter for letter in text)


@library.define("string", "string")
def equal_fold(left: str, right: str) -> bool:
    return list(map(str.casefold, left)) == list(map(str.casefold, right))


@library.define("string")
def to_boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("needs 'true' or 'false', in any case")
    return text.lower() == "true"


@library.define("string", "string")
def split(text: str, separator: str) -> list[str]:
    return text.split(separator) if separator else list(text)


@library.define("string", "string", "string", "number")
def replace(text: str, old: str, new: str, most: float) -> str:
    count = text.count(old)
    if int(most) >= 0:
        count = min(count, int(most))
    check_length(len(text) + count * (len(new) - len(old)))
    return text.replace(old, new, count)


@library.define("string", "string", "string")
def replace_all(text: str, old: str, new: str) -> str:
    return replace(text, old, new, -1)


@library.define("string", _TEXT)
def pattern_match(pattern: str, text: Any) -> bool:
    return wildcard_match(pattern, single_precision_text(text))


@library.define("string", _TEXT)
def regex_match(pattern: str, text: Any) -> bool:
    return has_match(single_precision_text(text), pattern)


@library.define("string", _TEXT, _TEXT)
def regex_replace_all(pattern: str, text: Any, replacement: Any) -> str:
    template = single_precision_text(replacement)
    return _replace_matches(
        pattern, single_precision_text(text), lambda match: _expand(template, match)
    )


@library.define("string", _TEXT, _TEXT)
def regex_replace_all_literal(pattern: str, text: Any, replacement: Any) -> str:
    literal = single_precision_text(replacement)
    return _replace_matches(pattern, single_precision_text(text), lambda match: literal)


@library.define("string")
def path_canonicalize(path: str) -> str:
    return posixpath.normpath(path).replace("//", "/") if path else ""


@library.define("string", "string")
def semver_compare(version: str, versions: str) -> bool:
    """As in Kyverno, what is not a version counts as 0.0.0."""
    includes = parse_version_range(versions)
    if includes is None:
        raise ValueError("the second argument is not a range of versions")
    return includes(parse_version(version) or Version(0, 0, 0))


@library.define("string")
def image_normalize(text: str) -> str:
    image = parse_image(text)
    if image is None:
        raise ValueError("the argument is not an image reference")
    return image.reference


def _replace_matches(pattern: str, text: str, replacement: Callable[[re.Match[str]], str]) -> str:
    pieces: list[str] = []
    length = position = 0
    text = valid_text(text)
    for match in every_match(compile_regex(pattern), text):
        start, end = match.span()
        pieces.append(text[position:start] + replacement(match))
        position = end
        length += len(pieces[-1])
        check_length(length)
    return "".join(pieces) + text[position:]


def _expand(template: str, match: re.Match[str]) -> str:
    """`$1`, `${1}`, `$name` and `$$`. A group that does not exist is empty."""
    check_length(template.count("$") * len(match[0]))
    groups = {str(number): text for number, text in enumerate((match[0], *match.groups()))}
    groups |= match.groupdict()
    return _REFERENCE.sub(
        lambda found: found[1] or groups.get(found[2] or found[3]) or "", template
    )
