"""Runs policies on one object, and notes which of them looked beyond it."""

from collections.abc import Iterable, Sequence

from backscan import clock
from backscan.cluster.catalog import ResourceType
from backscan.engine.scanning.answers import NONE_VOLATILE, Verdicts
from backscan.engine.scanning.failing_containers import finding_containers
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.engine.scanning.versions import judge_at_all_versions
from backscan.errors import ClusterUnavailableError, unexpected_failure
from backscan.lookups.lookups import Lookups
from backscan.policies.compiled import Judge, Subject
from backscan.policies.policy import Policy
from backscan.results import EXCEPTIONS_PROPERTY, Outcome, Verdict
from backscan.secrets import MASK, WITHHELD, masked

# What each policy says, as in an Answer, and the positions of those that are volatile.
Evaluated = tuple[Sequence[Verdicts | None], frozenset[int]]


class Evaluator:
    def __init__(
        self,
        policies: Sequence[Policy],
        resource_type: ResourceType,
        lookups: Lookups,
        gaps: PolicyGaps,
        other_versions: Sequence[ResourceType],
    ) -> None:
        self._policies, self._type = policies, resource_type
        self._lookups, self._gaps = lookups, gaps
        self._judges = [
            finding_containers(judge, each, resource_type, self._outside_reads)
            for each in policies
            for judge in [judge_at_all_versions(each, resource_type, other_versions)]
        ]
        # Watching each policy apart costs time, so it starts with the first that needs it.
        self._watchful = resource_type.is_secret or bool(gaps.given_up)

    def evaluate(self, subject: Subject, positions: Sequence[int]) -> Evaluated:
        if not self._watchful:
            judges, before = self._judges, self._outside_reads()
            try:
                said = [tuple(judges[position](subject)) for position in positions]
            except Exception:
                pass
            else:
                if self._outside_reads() == before and not self._lookups.gaps:
                    return said, NONE_VOLATILE
            self._watchful = True
        return self._evaluate_watchfully(subject, positions)

    def _outside_reads(self) -> int:
        return self._lookups.reads + self._lookups.secret_reads + clock.readings

    def _evaluate_watchfully(self, subject: Subject, positions: Iterable[int]) -> Evaluated:
        said, volatile = [], set()
        for position in positions:
            policy, reads = self._policies[position], self._outside_reads()
            said.append(self._judge_by(policy, self._judges[position], subject))
            if self._type.is_secret or self._outside_reads() != reads or self._lookups.gaps:
                volatile.add(position)
            if self._lookups.gaps:
                self._gaps.by_policy[policy.info] |= self._lookups.gaps
                self._lookups.gaps.clear()
        return said, frozenset(volatile)

    def _judge_by(self, policy: Policy, judge: Judge, subject: Subject) -> Verdicts | None:
        lookups, is_secret, name = self._lookups, self._type.is_secret, policy.info.qualified_name
        lookups.gaps.clear()
        secret_reads = lookups.secret_reads
        if policy.info not in self._gaps.given_up:
            try:
                with lookups.guarding_secrets(name, knows_secret=is_secret):
                    verdicts = _guarded(judge, subject)
                    if verdicts and (is_secret or lookups.secret_reads != secret_reads):
                        return self._redacted(verdicts, policy, judge, subject)
                    return verdicts
            except ClusterUnavailableError as error:
                self._gaps.given_up[policy.info] = str(error)
        reason = self._gaps.given_up[policy.info]
        lookups.gaps.add(f"some {self._type} were not judged by {name}: {reason}")
        return None

    def _redacted(
        self, verdicts: Verdicts, policy: Policy, judge: Judge, subject: Subject
    ) -> Verdicts:
        """Keeps each outcome, but takes its words from a pass that never saw a Secret's values."""
        resource = masked(subject.resource) if self._type.is_secret else subject.resource
        blind = Subject(resource, subject.ref, self._type, self._lookups.masking(MASK))
        spoken = {(each.rule, each.outcome): each for each in _guarded(judge, blind)}
        return tuple(
            spoken.get((verdict.rule, verdict.outcome)) or _withheld(verdict, policy)
            for verdict in verdicts
        )


def _guarded(judge: Judge, subject: Subject) -> Verdicts:
    try:
        return tuple(judge(subject))
    except ClusterUnavailableError:
        raise
    except Exception as error:
        return (Verdict("", Outcome.ERROR, unexpected_failure(error)),)


def _withheld(verdict: Verdict, policy: Policy) -> Verdict:
    plain = policy.validation.plain_messages.get(verdict.rule)
    message = plain if plain and verdict.outcome is Outcome.FAIL else WITHHELD
    kept = tuple(pair for pair in verdict.properties if pair[0] == EXCEPTIONS_PROPERTY)
    return Verdict(verdict.rule, verdict.outcome, message, kept)
