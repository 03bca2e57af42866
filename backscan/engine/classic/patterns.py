"""Validation patterns and their anchors, compiled to closures."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from backscan.engine.classic.anchors import CONDITIONS, Anchor, split_anchor
from backscan.engine.classic.label_keys import compile_expansion, with_text_values
from backscan.engine.classic.misses import KeyOrIndex, Miss, skipped, under
from backscan.engine.classic.scalars import compile_scalar
from backscan.objects import Json
from backscan.values.go_text import printed, type_name

# For each condition or existence anchor met so far, whether any mapping has had its field.
Sightings = dict[str, bool]
# Takes a value and fresh sightings. Gives nothing if the value fits, else one miss that skips,
# or every violation, starting with the one that Kyverno names.
Pattern = Callable[[Any, Sightings], list[Miss] | None]

_GATES = (Anchor.CONDITION, Anchor.EXISTENCE, Anchor.EQUALITY, Anchor.NEGATION)
SCALARS = frozenset({str, bool, int, float, type(None)})
_WATCHED = (Anchor.CONDITION, Anchor.EXISTENCE)
TEXT_MAPS = (("metadata", "labels"), ("metadata", "annotations"))


class _Entry(NamedTuple):
    name: str
    present: Pattern
    absent: Pattern | None = None
    is_condition: bool = False


def mismatches(pattern: Any, value: Any) -> list[Miss]:
    """For a pattern that is used once. It must have no variables left."""
    return compile_pattern(pattern)(value, {}) or []


def compile_pattern(
    pattern: Any, place: tuple[str, ...] = (), in_condition: bool = False
) -> Pattern:
    if isinstance(pattern, list):
        return _list(pattern, in_condition)
    if not isinstance(pattern, dict):
        return _leaf(pattern)
    if place[-2:] in TEXT_MAPS:
        return _text_map(with_text_values(pattern), in_condition)
    return _mapping(list(pattern.items()), place, in_condition)


def _violation(explain: Callable[[str], str], sightings: Sightings) -> list[Miss]:
    return [Miss(explain, undecided=False in sightings.values(), sightings=sightings.copy())]


def _tried(check: Pattern, value: Any, sightings: Sightings) -> list[Miss] | None:
    """For misses that are no violation of the whole. What lies past the first is not sighted."""
    misses = check(value, sightings)
    if misses and misses[0].sightings is not None:
        sightings.clear()
        sightings.update(misses[0].sightings)
    return misses


def _leaf(pattern: Any) -> Pattern:
    fits = compile_scalar(pattern)

    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        if type(value) in SCALARS:
            if fits(value):
                return None
        elif type(value) is list and all(type(each) in SCALARS and fits(each) for each in value):
            return None
        return _unlike(value, pattern, sightings)

    return check


def _unlike(value: Any, pattern: Any, sightings: Sightings) -> list[Miss]:
    return _violation(
        lambda path: (
            f"resource value '{printed(value)}' does not match '{printed(pattern)}' at path {path}"
        ),
        sightings,
    )


def _not_a_mapping(value: Any, sightings: Sightings) -> list[Miss]:
    return _violation(
        lambda path: (
            f"pattern and resource have different structures. Path: {path}. "
            f"Expected {type_name({})}, found {type_name(value)}"
        ),
        sightings,
    )


def _not_a_list(path: str) -> str:
    return (
        f"validation rule failed at path {path}, "
        "resource does not satisfy the expected overlay pattern"
    )


def _list(pattern: list[Any], in_condition: bool) -> Pattern:
    """The first element is the pattern of all, unless it is a list: those go by position."""
    if pattern and isinstance(pattern[0], dict):
        return _list_of_mappings(compile_pattern(pattern[0], (), in_condition))
    checks = [compile_pattern(each, (), in_condition) for each in pattern]

    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        if type(value) is not list:
            return _violation(_not_a_list, sightings)
        if not pattern:
            return _violation(lambda _: "pattern Array empty", sightings)
        if not isinstance(pattern[0], list):
            return checks[0](value, sightings)
        if len(value) < len(pattern):
            reason = (
                "validate Array failed, array length mismatch, "
                f"resource Array len is {len(value)} and pattern Array len is {len(pattern)}"
            )
            return [Miss(lambda _: reason, undecided=True, sightings=sightings.copy())]
        return _combined(enumerate(each(value[at], sightings) for at, each in enumerate(checks)))

    return check


def _list_of_mappings(check_element: Pattern) -> Pattern:
    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        if type(value) is not list:
            return _violation(_not_a_list, sightings)
        index = 0
        for element in value:
            if misses := check_element(element, sightings):
                later = [check_element(each, sightings) for each in value[index + 1 :]]
                return _combined(enumerate([None] * index + [misses, *later]))
            index += 1  # noqa: SIM113 (`enumerate` costs more than most checks do)
        return None

    return check


def _combined(outcomes: Iterable[tuple[KeyOrIndex, list[Miss] | None]]) -> list[Miss] | None:
    """Any violation fails the whole, which is skipped only if every part of it is."""
    violations: list[Miss] = []
    skips: list[Miss] = []
    applied = False
    for step, misses in outcomes:
        if misses:
            (skips if misses[0].skips else violations).extend(under(step, misses))
        else:
            applied = True
    return violations or (skipped(skips) if skips and not applied else None)


def _mapping(pairs: list[tuple[str, Any]], place: tuple[str, ...], in_condition: bool) -> Pattern:
    """Anchored keys come first, then, in reverse, those with anchors below, then the rest."""
    gates, early, rest = [], [], []
    watched, has_conditions = {}, False
    for key, inner in sorted(pairs, key=lambda pair: pair[0]):
        anchor, name = split_anchor(key)
        entry = _entry(key, inner, place, in_condition)
        if anchor in _GATES:
            gates.append(entry)
            has_conditions |= has_anchor({key: inner}, (*_WATCHED, Anchor.GLOBAL))
        elif has_anchor({key: inner}, (*_GATES, Anchor.GLOBAL)):
            early.append(entry)
        else:
            rest.append(entry)
        if anchor in _WATCHED:
            watched[key] = name
    others = early[::-1] + rest
    return _gated(gates, _every(others), watched) if has_conditions else _every(gates + others)


def has_anchor(pattern: Any, wanted: tuple[Anchor, ...]) -> bool:
    if isinstance(pattern, dict):
        return any(
            split_anchor(key)[0] in wanted or has_anchor(inner, wanted)
            for key, inner in pattern.items()
        )
    return isinstance(pattern, list) and any(has_anchor(each, wanted) for each in pattern)


def _every(entries: list[_Entry]) -> Pattern:
    # Plain tuples unpack faster than named ones, and this is the hottest loop of a scan.
    plain = [(entry.name, entry.present, entry.absent) for entry in entries]

    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        if type(value) is not dict:
            return _not_a_mapping(value, sightings)
        violations = None
        for name, present, absent in plain:
            if name in value:
                misses = present(value[name], sightings)
            elif absent is None:
                continue
            else:
                misses = absent(None, sightings)
            if misses is None:
                continue
            if not misses[0].skips:
                violations = (violations or []) + under(name, misses)
            elif not violations:
                return under(name, misses)
        return violations

    if len(plain) > 1 or not plain:
        return check
    name, present, absent = plain[0]

    def check_one(value: Any, sightings: Sightings) -> list[Miss] | None:
        if type(value) is not dict:
            return _not_a_mapping(value, sightings)
        if name in value:
            misses = present(value[name], sightings)
        else:
            misses = absent and absent(None, sightings)
        return misses and under(name, misses)

    return check_one


def _gated(gates: list[_Entry], check_rest: Pattern, watched: dict[str, str]) -> Pattern:
    """An unmet condition skips the mapping, but one deeper down only if every gate has one."""

    def passage(value: Json, sightings: Sightings) -> list[Miss] | None:
        outcomes: list[tuple[KeyOrIndex, list[Miss] | None]] = []
        for name, present, absent, is_condition in gates:
            check = present if name in value else absent
            misses = check(value.get(name), sightings) if check else None
            if misses and (is_condition or misses[0].is_global):
                if any(each and not each[0].skips for _, each in outcomes):
                    break
                # The later gates no longer decide, but the fields of their anchors are sighted.
                for later in gates[len(outcomes) + 1 :]:
                    if later.name in value:
                        _tried(later.present, value[later.name], sightings)
                return skipped(under(name, misses))
            outcomes.append((name, misses))
        return _combined(outcomes)

    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        if type(value) is not dict:
            return _not_a_mapping(value, sightings)
        for key, name in watched.items():
            sightings[key] = sightings.get(key) or name in value
        misses = passage(value, sightings)
        if not misses:
            return check_rest(value, sightings)
        if misses[0].skips:
            return misses
        return misses + [miss for miss in check_rest(value, sightings) or () if not miss.skips]

    return check


def _entry(key: str, pattern: Any, place: tuple[str, ...], in_condition: bool) -> _Entry:
    anchor, name = split_anchor(key)
    if anchor is Anchor.NEGATION:
        return _Entry(name, _forbidden)
    if anchor is Anchor.EXISTENCE:
        return _Entry(name, _existence(pattern, in_condition))
    check = compile_pattern(pattern, (*place, name), in_condition or anchor in CONDITIONS)
    if anchor is Anchor.EQUALITY:
        return _Entry(name, check)
    if anchor is Anchor.GLOBAL:
        return _Entry(name, _condition(check, "global anchor mismatch: ", is_global=True))
    if anchor is Anchor.CONDITION:
        label = "conditional anchor mismatch: "
        absent = Miss(lambda _: "conditional anchor key doesn't exist in the resource")
        return _Entry(name, _condition(check, label), lambda *_: skipped([absent], label), True)
    if pattern == "*":
        check = _anything(key)
    if (*place[-1:], key) == ("template", "metadata"):
        return _Entry(key, check, _as_if_empty(check))
    return _Entry(key, check, check)


def _forbidden(_value: Any, sightings: Sightings) -> list[Miss]:
    return [Miss(lambda path: f"{path} is not allowed", sightings=sightings.copy())]


def _as_if_empty(check: Pattern) -> Pattern:
    """A file may leave out a template's metadata, which a cluster and every Pod have."""

    def absent(value: Any, sightings: Sightings) -> list[Miss] | None:
        misses = check({}, sightings.copy())
        return check(value, sightings) if misses and not misses[0].skips else misses

    return absent


def _anything(name: str) -> Pattern:
    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        if value is not None:
            return None
        misses = _violation(lambda path: f"{path}/{name} not found", sightings)
        misses[0].blames_parent = True
        return misses

    return check


def _condition(holds: Pattern, label: str, *, is_global: bool = False) -> Pattern:
    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        misses = _tried(holds, value, sightings)
        return skipped(misses[:1], label, is_global=is_global) if misses else None

    return check


def _existence(pattern: Any, in_condition: bool) -> Pattern:
    is_usable = isinstance(pattern, list) and all(isinstance(each, dict) for each in pattern)
    wanted = [compile_pattern(each, (), in_condition) for each in pattern] if is_usable else []

    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        if (
            is_usable
            and type(value) is list
            and all(any(not _tried(fits, each, sightings) for each in value) for fits in wanted)
        ):
            return None
        return _violation(
            lambda path: f"existence anchor validation failed at path {path}", sightings
        )

    return check


def _text_map(pattern: Json, in_condition: bool) -> Pattern:
    expand = compile_expansion(pattern, in_condition)
    if expand is None:
        return _mapping(list(pattern.items()), (), in_condition)

    @lru_cache(maxsize=256)
    def with_keys(pairs: tuple[tuple[str, Any], ...]) -> Pattern:
        return _mapping(list(pairs), (), in_condition)

    def check(value: Any, sightings: Sightings) -> list[Miss] | None:
        return with_keys(expand(value if type(value) is dict else {}))(value, sightings)

    return check
