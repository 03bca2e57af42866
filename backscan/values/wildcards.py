"""Kyverno's wildcards: `*` is any run of characters, `?` is one, and nothing escapes them."""

import re
from collections.abc import Callable
from functools import lru_cache


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def wildcard_match(pattern: str, text: str) -> bool:
    return compile_wildcard(pattern)(text) if has_wildcard(pattern) else pattern == text


@lru_cache(maxsize=4096)
def compile_wildcard(pattern: str) -> Callable[[str], bool]:
    if not has_wildcard(pattern):
        return lambda text: text == pattern
    if not pattern.strip("*"):
        return lambda text: True
    if pattern == "?*":
        return bool
    if not has_wildcard(prefix := pattern.rstrip("*")):
        return lambda text: text.startswith(prefix)
    if not has_wildcard(suffix := pattern.lstrip("*")):
        return lambda text: text.endswith(suffix)
    fullmatch = re.compile(as_regex(pattern), re.DOTALL).fullmatch
    return lambda text: fullmatch(text) is not None


def as_regex(pattern: str) -> str:
    first, *rest = (".".join(map(re.escape, part.split("?"))) for part in pattern.split("*"))
    if not rest:
        return first
    # A middle part is best placed as early as it fits, so atomic groups lose no match,
    # and they rule out the backtracking that makes `*a*a*a*b` explode.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1] if part)
    return f"{first}{middle}.*{rest[-1]}"
