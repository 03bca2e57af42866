"""What a rule says about an object, in Kyverno's words."""

from enum import StrEnum
from typing import NamedTuple

from backscan.objects import Json, Ref, qualified_name
from backscan.text import bounded

SEVERITIES = ("critical", "high", "medium", "low", "info")


class Outcome(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    WARN = "warn"
    ERROR = "error"
    SKIP = "skip"


FINDING_OUTCOMES = frozenset({Outcome.FAIL, Outcome.WARN, Outcome.ERROR})

Properties = tuple[tuple[str, str], ...]

# Names of properties that more than one part of backscan reads or writes.
EXCEPTIONS_PROPERTY = "exceptions"
GENERATED_PROPERTY = "generated"
# On a plan's finding that no change will end, so that it does not count as waiting for one.
UNPLANNED = ("unplanned", "true")
WOULD_FAIL_PROPERTY = "wouldFail"


class Verdict(NamedTuple):
    """One rule's answer. It does not name the object, so equal answers can be shared."""

    rule: str
    outcome: Outcome
    message: str
    properties: Properties = ()


class PolicyInfo(NamedTuple):
    """What a result says about the policy that gave it."""

    kind: str
    namespace: str
    name: str
    source: str
    severity: str = ""
    category: str = ""
    scored: bool = True

    @property
    def qualified_name(self) -> str:
        return qualified_name(self.namespace, self.name)


class Result(NamedTuple):
    """A verdict, with its policy and its object."""

    policy: PolicyInfo
    verdict: Verdict
    resource: Ref

    def to_json(self) -> Json:
        return verdict_json(self.policy, self.verdict) | {"resource": self.resource.to_json()}


Judgement = tuple[PolicyInfo, Verdict]


class Report(NamedTuple):
    """Everything said about one object."""

    resource: Ref
    uid: str
    judgements: tuple[Judgement, ...]


def verdict_json(policy: PolicyInfo, verdict: Verdict) -> Json:
    optional = {
        "severity": policy.severity,
        "category": policy.category,
        "properties": dict(verdict.properties),
    }
    return {
        "policy": policy.qualified_name,
        "rule": verdict.rule,
        "result": verdict.outcome.value,
        "message": verdict.message,
    } | {name: value for name, value in optional.items() if value}


def reportable(policy: PolicyInfo, verdict: Verdict) -> Verdict:
    """The verdict as a report has it: bounded, and only a warning for an unscored policy."""
    is_warning = verdict.outcome is Outcome.FAIL and not policy.scored
    return Verdict(
        verdict.rule,
        Outcome.WARN if is_warning else verdict.outcome,
        bounded(verdict.message),
        tuple((bounded(name), bounded(value)) for name, value in verdict.properties),
    )
