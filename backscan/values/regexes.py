"""Regular expressions through RE2: Go's syntax, and time linear in the text."""

from functools import lru_cache
from typing import TYPE_CHECKING, cast

from backscan.errors import EvaluationError

if TYPE_CHECKING:
    from re import Pattern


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
        raise EvaluationError(f"error parsing regexp: {reason}") from None
