"""Tells a mistyped built-in kind from the kind of a CRD that is not installed."""

from itertools import zip_longest

from backscan.cluster.builtin import builtin_types

# Among shorter names one letter makes another word, such as Rule and Role.
_SHORTEST_WITH_WRONG_LETTER = 6


def meant_kind(name: str, group: str | None) -> str:
    """The built-in kind or resource that `name` nearly is, if any. The group None is any."""
    candidates = [each for each in builtin_types() if group in (None, each.group)]
    if any(name in (each.kind, each.plural) for each in candidates):
        return ""
    typed = name.lower()
    for each in candidates:
        if any(_is_slip(typed, right) for right in (each.kind.lower(), each.plural)):
            return each.plural if name == typed and group is not None else each.kind
    return ""


def _is_slip(typed: str, right: str) -> bool:
    """The same letters, or one letter swapped, added, dropped or changed."""
    if typed == right:
        return True
    pairs = enumerate(zip_longest(typed, right))
    shared = next(place for place, (ours, theirs) in pairs if ours != theirs)
    ours, theirs = typed[shared:], right[shared:]
    is_doubled = shared > 0 and ours == typed[shared - 1] + theirs
    if ours[1::-1] + ours[2:] == theirs or is_doubled:
        return True
    is_long = len(right) >= _SHORTEST_WITH_WRONG_LETTER + right.endswith("s")
    return is_long and (ours[1:] in (theirs, theirs[1:]) or ours == theirs[1:])
