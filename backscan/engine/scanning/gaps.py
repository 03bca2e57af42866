"""What each policy could not read during a scan."""

from collections import defaultdict
from dataclasses import dataclass, field

from backscan.results import PolicyInfo


@dataclass(slots=True)
class PolicyGaps:
    by_policy: dict[PolicyInfo, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Policies that judge no more objects, since a look-up of theirs got no answer; with the reason.
    given_up: dict[PolicyInfo, str] = field(default_factory=dict)

    def take(self) -> dict[PolicyInfo, set[str]]:
        """The gaps that have been met since the last call."""
        taken, self.by_policy = self.by_policy, defaultdict(set)
        return taken
