"""Pairs converted policies with the rules that they came from, and counts what each rule met."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from backscan.policies.origin import SourceRule, source_of
from backscan.policies.policy import Policy
from backscan.results import Outcome, PolicyInfo, Verdict

_OBJECTIONS = (Outcome.FAIL, Outcome.WARN)


class Exercise(NamedTuple):
    """How many objects an old rule judged, and how many of them it failed or would change."""

    policy: str
    rule: str
    judged: int
    affected: int


class Pairing:
    """A converted policy goes by its source's names, if the old set has that policy."""

    def __init__(self, old: Iterable[Policy] = (), new: Iterable[Policy] = ()) -> None:
        names = {each.info.qualified_name for each in old if not source_of(each.document)}
        self._sources: dict[PolicyInfo, SourceRule] = {
            each.info: source
            for each in new
            if (source := source_of(each.document)) and source.policy in names
        }
        self.converted = {source.policy for source in self._sources.values()}

    def name(self, policy: PolicyInfo) -> str:
        return self._sources[policy].policy if policy in self._sources else policy.qualified_name

    def verdict(self, policy: PolicyInfo, verdict: Verdict) -> Verdict:
        source = self._sources.get(policy)
        return verdict._replace(rule=source.rule) if source else verdict


class Exercises:
    def __init__(self) -> None:
        self._judged: Counter[tuple[str, str]] = Counter()
        self._affected: Counter[tuple[str, str]] = Counter()

    def add(self, policy: str, verdicts: Sequence[Verdict], *, is_plan: bool = False) -> None:
        """The old policy's verdicts on one object. In a plan, a pass is a change."""
        for each in verdicts:
            key = policy, written_name(each.rule)
            self._judged[key] += is_plan or each.outcome is not Outcome.SKIP
            self._affected[key] += each.outcome in ((Outcome.PASS,) if is_plan else _OBJECTIONS)

    def of(self, policies: Iterable[Policy]) -> list[Exercise]:
        keys = (
            (each.info.qualified_name, rule.get("name", ""))
            for each in policies
            for rule in each.document["spec"].get("rules") or [{}]
        )
        return [Exercise(*key, self._judged[key], self._affected[key]) for key in sorted(set(keys))]


def written_name(rule: str) -> str:
    return rule.removeprefix("autogen-cronjob-").removeprefix("autogen-")
