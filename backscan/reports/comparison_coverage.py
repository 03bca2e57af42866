"""What agreeing verdicts do not show: checks that the new policies have lost, or that never ran."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from backscan.objects import Json, dig
from backscan.policies.origin import source_of
from backscan.reports.comparison_rules import written_name
from backscan.results import Outcome, Verdict
from backscan.text import counted

_OBJECTIONS = (Outcome.FAIL, Outcome.WARN)
_DECISIONS = (*_OBJECTIONS, Outcome.PASS)


@dataclass
class Coverage:
    """What the two versions of one policy have judged."""

    old_objects: int = 0
    new_objects: int = 0
    erred_in_both: int = 0
    # By the old version's rule and the object's kind.
    judged_by_old: Counter[tuple[str, str]] = field(default_factory=Counter)
    judged_by_both: set[tuple[str, str]] = field(default_factory=set)
    # The rule and message of each old check that was alone in failing an object which still fails.
    shown_kept: set[str] = field(default_factory=set)

    def add(self, kind: str, old: Sequence[Verdict], new: Sequence[Verdict]) -> None:
        decided = [each for each in old if each.outcome in _DECISIONS]
        outcomes = {each.outcome for each in new}
        is_still_judged = not outcomes.isdisjoint(_DECISIONS)
        self.old_objects += bool(decided)
        self.new_objects += is_still_judged
        if Outcome.ERROR in outcomes and any(each.outcome is Outcome.ERROR for each in old):
            self.erred_in_both += 1
        rules = {(written_name(each.rule), kind) for each in decided}
        self.judged_by_old.update(rules)
        if is_still_judged:
            self.judged_by_both |= rules
        failed = [each for each in decided if each.outcome in _OBJECTIONS]
        if len(failed) == 1 and not outcomes.isdisjoint(_OBJECTIONS):
            self.shown_kept |= {written_name(failed[0].rule), failed[0].message}

    def dropped(self, old: Sequence[Json], new: Sequence[Json]) -> Iterator[str]:
        """`old` and `new` are the documents that have the policy's name."""
        if self.old_objects and not self.new_objects:
            yield f"the new policy judged no object, and the old one {self.old_objects:,}"
            return
        for (rule, kind), number in sorted(self.judged_by_old.items()):
            if (rule, kind) not in self.judged_by_both:
                judge = f"rule {rule}" if rule else "the old policy"
                objects = counted(number, f"{kind} object")
                yield f"{judge} judged {objects}, and the new policy none of them"
        before, after = _checks(old), _checks(new)
        if all(dig(each, "spec", "rules") for each in old) and all(map(source_of, new)):
            after = list({source.rule for each in new if (source := source_of(each))})
        # CEL validations have no names, so only their number can tell that one is missing.
        have_names = all(dig(each, "spec", "rules") for each in old) and all(
            dig(each, "spec", "rules") or source_of(each) for each in new
        )
        unseen = [each for each in before if each not in after and each not in self.shown_kept]
        if unseen and (have_names or len(after) < len(before)):
            yield (
                f"the old policy has {counted(len(before), 'check')} and the new one {len(after)}, "
                f"and no object shows that it still checks {', '.join(unseen)}; "
                "if a rule was merged or renamed, add an object that breaks only that rule"
            )

    def gaps(self) -> Iterator[str]:
        if self.erred_in_both:
            yield f"both versions erred on {counted(self.erred_in_both, 'object')}"
        elif not self.old_objects and not self.new_objects:
            yield "neither version judged any object, so it was not compared"


def _checks(documents: Sequence[Json]) -> list[str]:
    """A name for each rule, validation and mutation."""
    return [
        str(each.get("name") or each.get("message") or each.get("expression") or part)
        for document in documents
        for part in ("rules", "validations", "mutations")
        for each in dig(document, "spec", part) or ()
    ]
