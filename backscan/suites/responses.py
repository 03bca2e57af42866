"""What a rule did with an object, and how that compares with what a suite expects."""

from dataclasses import dataclass, field
from typing import NamedTuple

from backscan.objects import Json, Ref
from backscan.policies.roles import DocumentKey
from backscan.results import Verdict


class Response(NamedTuple):
    policy: DocumentKey
    resource: Ref
    verdict: Verdict
    # Kyverno's word for what the rule does, such as Validation or Mutation.
    rule_type: str
    # The object once the whole policy has run.
    patched: Json | None = None
    generated: tuple[Json, ...] = ()
    # The objects may hold a Secret's values.
    sensitive: bool = False
    # What the rule needed and did not have. Such a verdict meets no expectation.
    lacking: str = ""


class Case(NamedTuple):
    """One expectation about one object."""

    policy: str
    rule: str
    resource: str
    expected: str
    got: str
    holds: bool
    reason: str = ""
    diff: str = ""


@dataclass
class SuiteResult:
    file: str
    name: str = ""
    cases: list[Case] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Why it could not be run.
    error: str = ""

    @property
    def failures(self) -> list[Case]:
        return [each for each in self.cases if not each.holds]
