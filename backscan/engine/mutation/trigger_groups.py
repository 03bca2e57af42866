"""The triggers that have the same aims, arranged so that a target meets few of them."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from backscan.engine.mutation.runner import Trigger
from backscan.policies.mutation_rule import Aim, Aims, Names


@dataclass(slots=True)
class TriggerGroup:
    """Successive triggers which do the same to each target."""

    # Its place among all groups of the rule.
    number: int
    fingerprint: Hashable
    triggers: list[Trigger]


class TriggerGroups:
    def __init__(self, aims: Aims) -> None:
        self.aims = aims
        self.all: list[TriggerGroup] = []
        self._joined = {aim.entry for aim in aims.aims if aim.join_names}
        # Positions in `all`, by entry and name. Those under None can pair with any target.
        self._filed: dict[tuple[int, str | None], list[int]] = defaultdict(list)

    def add(self, trigger: Trigger, number: int) -> None:
        fingerprint = trigger.triggered.fingerprint()
        if not self.all or self.all[-1].fingerprint != fingerprint:
            for entry in self._joined:
                for name in trigger.triggered.join_names(entry) or [None]:
                    self._filed[entry, name].append(len(self.all))
            self.all.append(TriggerGroup(number, fingerprint, []))
        self.all[-1].triggers.append(trigger)

    def meeting(self, aim: Aim, names: Names) -> list[TriggerGroup]:
        """Those that can pair with a target of those names, and one to speak for the rest."""
        if names is None:
            return self.all
        found = {at for name in (None, *names) for at in self._filed.get((aim.entry, name), ())}
        found.add(next((at for at in range(len(self.all)) if at not in found), 0))
        return [self.all[at] for at in found]
