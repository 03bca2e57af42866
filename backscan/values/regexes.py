"""Regular expressions through RE2: Go's syntax, and time linear in the text."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from backscan.errors import EvaluationError
from backscan.values.json_text import valid_text
from backscan.values.short_cache import cache_if_short

if TYPE_CHECKING:
    from re import Match, Pattern


class RegexError(EvaluationError, ValueError):
    """A pattern does not parse. To a JMESPath function that is a bad argument like any other."""


@lru_cache(maxsize=2048)
def compile_regex(pattern: str) -> "Pattern[str]":
    """The result has the methods of a pattern from `re`."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return cast("Pattern[str]", re2.compile(pattern, options))
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise RegexError(f"error parsing regexp: {reason}") from None


# Images and labels repeat across a cluster, and a call into RE2 costs as much as a whole rule.
@cache_if_short(8192)
def has_match(text: str, pattern: str) -> bool:
    return compile_regex(pattern).search(valid_text(text)) is not None


def every_match(regex: "Pattern[str]", text: str) -> "Iterator[Match[str]]":
    """As in Go, an empty match does not count where the one before it ended."""
    end = -1
    for match in regex.finditer(text):
        if match.end() != end:
            yield match
        end = match.end()
