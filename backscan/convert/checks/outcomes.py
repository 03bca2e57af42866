"""What a part of a pattern can come to, and how parts combine: it passes, skips or is violated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from backscan.convert.expressions.syntax import FALSE, TRUE, Cel, all_of, any_of, choice, negated


class Unseen(IntEnum):
    """Whether an anchor's field can be missing. Kyverno then calls a later violation an error."""

    NEVER = 0
    # Only where the part skips, so that nothing later is looked at.
    IF_SKIPPED = 1
    EVER = 2
    # A violation can follow.
    THEN_VIOLATED = 3


@dataclass(frozen=True, slots=True)
class Outcome:
    # It is not violated.
    ok: Cel = TRUE
    passes: Cel = TRUE
    skips: Cel = FALSE
    # It skips by a global anchor.
    skips_all: Cel = FALSE
    unseen: Unseen = Unseen.NEVER
    # The anchor is on this very mapping; else, whether it can be violated on the way there.
    is_anchored: bool = False
    has_detour: bool = False

    @property
    def tests(self) -> tuple[Cel, Cel, Cel, Cel]:
        return self.ok, self.passes, self.skips, self.skips_all


PASSED = Outcome()


def required(test: Cel) -> Outcome:
    return Outcome(test, test)


def condition(holds: Cel, *, is_global: bool = False) -> Outcome:
    return Outcome(TRUE, holds, negated(holds), negated(holds) if is_global else FALSE)


def where(present: Cel, there: Outcome, absent: Outcome) -> Outcome:
    tests = (choice(present, *pair) for pair in zip(there.tests, absent.tests, strict=True))
    ok, passes, skips, skips_all = tests
    return replace(there, ok=ok, passes=passes, skips=skips, skips_all=skips_all)


def in_order(parts: Sequence[Outcome]) -> Outcome:
    """The first part that does not pass decides."""
    rest = PASSED
    for part in reversed(parts):
        is_followed = part.unseen is Unseen.EVER and rest.ok != TRUE
        rest = Outcome(
            _unviolated(part, rest),
            all_of(part.passes, rest.passes),
            any_of(part.skips, all_of(part.ok, rest.skips)),
            any_of(part.skips_all, all_of(part.passes, rest.skips_all)),
            Unseen.THEN_VIOLATED if is_followed else max(part.unseen, rest.unseen),
        )
    failing = [each for each in parts if each.ok != TRUE]
    has_detour = any(each.has_detour or not each.unseen for each in failing)
    return replace(rest, has_detour=has_detour or len(failing) > 1)


def _unviolated(first: Outcome, rest: Outcome) -> Cel:
    return all_of(first.ok, any_of(first.skips, rest.ok))


def gates(parts: Sequence[Outcome], *, has_conditions: bool) -> Outcome:
    """Anchored keys other than conditions. They skip if all do, or one does by a global anchor."""
    if not parts:
        return PASSED
    ok, by_global = TRUE, FALSE
    for part in reversed(parts):
        ok = all_of(part.ok, any_of(part.skips_all, ok))
        by_global = any_of(part.skips_all, all_of(part.ok, by_global))
    skips = any_of(by_global, FALSE if has_conditions else all_of(*(p.skips for p in parts)))
    if has_conditions or len(parts) > 1:
        parts = [replace(p, unseen=max(p.unseen, Unseen.EVER)) if p.unseen else p for p in parts]
    sequence = in_order(parts)
    is_alone = len(parts) == 1 and not has_conditions
    passes = parts[0].passes if is_alone else all_of(ok, negated(skips))
    return replace(sequence, ok=ok, passes=passes, skips=skips, skips_all=FALSE)
