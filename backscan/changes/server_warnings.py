"""Tells the API server's warnings about a change from those about the object as it is."""

import re
from collections.abc import Iterable

# Pod Security puts all violations into one warning, so mending one of them rewords it.
_POD_SECURITY = re.compile(r'(would violate PodSecurity "[^"]*": )(.*)', re.DOTALL)
_BETWEEN_VIOLATIONS = re.compile(r"(?<=\)), ")
# What a violation's details name: a container, a setting with its value, or a port.
_NAMED = re.compile(r'"[^"]*"|[\w.]+=\w+|\d+')


def new_warnings(before: Iterable[str], after: Iterable[str]) -> list[str]:
    """A violation that only names fewer containers or fields than before is not new."""
    known = [part for warning in before for part in _parts(warning)]
    found = dict.fromkeys(part for warning in after for part in _parts(warning))
    return [part for part in found if not any(_is_within(part, each) for each in known)]


def _is_within(warning: str, other: str) -> bool:
    if not _POD_SECURITY.fullmatch(warning):
        return warning == other
    (check, _, details), (other_check, _, others) = warning.partition(" ("), other.partition(" (")
    return check == other_check and set(_NAMED.findall(details)) <= set(_NAMED.findall(others))


def _parts(warning: str) -> list[str]:
    if match := _POD_SECURITY.fullmatch(warning):
        return [match[1] + violation for violation in _BETWEEN_VIOLATIONS.split(match[2])]
    return [warning]
