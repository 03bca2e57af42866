"""A problem is a workload and a rule, however many of the workload's objects break it."""

from typing import NamedTuple

from backscan.objects import Json, Ref, qualified_name
from backscan.results import SEVERITIES, Outcome

AUTOGEN_PREFIXES = ("autogen-cronjob-", "autogen-")
# A generated rule's name is cut to 63 characters, so only this much of the original is in each.
TELLING_CHARACTERS = 63 - len(AUTOGEN_PREFIXES[0])
# Of the results that a problem's objects have, it is shown with the first of these.
RESULTS_IN_ORDER = (Outcome.FAIL, Outcome.ERROR, Outcome.WARN)


class Workload(NamedTuple):
    """The top of an object's chain of controllers, or the object itself."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def alone(cls, ref: Ref) -> "Workload":
        return cls(*ref.identity)

    def to_json(self) -> Json:
        return self._asdict()

    def __str__(self) -> str:
        return f"{self.kind} {qualified_name(self.namespace, self.name)}"


def written_rule(rule: str) -> str:
    """A controller breaks the generated copy of the rule that its Pods break."""
    for prefix in AUTOGEN_PREFIXES:
        if rule.startswith(prefix):
            return rule.removeprefix(prefix)
    return rule


def rule_identity(rule: str) -> str:
    """The same for a rule and all of its generated copies."""
    return written_rule(rule)[:TELLING_CHARACTERS]


def severity_rank(severity: str) -> int:
    """0 is the worst, and no severity comes last."""
    return SEVERITIES.index(severity) if severity in SEVERITIES else len(SEVERITIES)
