"""Judges objects of one type by several policies."""

from collections.abc import Sequence
from functools import lru_cache, partial
from operator import call
from typing import NamedTuple

from backscan import clock
from backscan.cluster.catalog import ResourceType
from backscan.engine.scanning.failing_containers import naming_containers
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.engine.scanning.sharing import Keys, Remembered, SharedVerdicts, Sharing
from backscan.engine.scanning.versions import judge_at_all_versions
from backscan.errors import ClusterUnavailableError, unexpected_failure
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, Ref
from backscan.policies.compiled import Judge, Subject
from backscan.policies.policy import Policy
from backscan.results import EXCEPTIONS_PROPERTY, Outcome, PolicyInfo, Verdict, reportable
from backscan.secrets import MASK, WITHHELD, masked

_REMEMBERED_ANSWERS = 1024
_REMEMBERED_PER_POLICY = 64

Verdicts = tuple[Verdict, ...]
Known = Sequence[Verdicts | None]


class Answer(NamedTuple):
    """What each of a scanner's policies says about one object."""

    # None for a policy that could not judge it, since a look-up got no answer.
    verdicts: tuple[Verdicts | None, ...]
    # Positions of the policies whose verdicts rest on more than the object's stored content.
    volatile: frozenset[int] = frozenset()


class Scanner:
    """Equal answers are usually the very same object, so callers can cache on them.

    A `sharing` may be for more policies than these.
    """

    def __init__(
        self,
        policies: Sequence[Policy],
        resource_type: ResourceType,
        lookups: Lookups,
        gaps: PolicyGaps,
        other_versions: Sequence[ResourceType] = (),
        sharing: Sharing | None = None,
        shared: SharedVerdicts | None = None,
    ) -> None:
        self._policies = policies
        self._type = resource_type
        self._lookups = lookups
        self._judges = [
            naming_containers(judge, each, resource_type, self._outside_reads)
            for each in policies
            for judge in [judge_at_all_versions(each, resource_type, other_versions)]
        ]
        self._gaps = gaps
        self._sharing = sharing or Sharing(policies, resource_type)
        self._identity = self._sharing.identity(policies)
        self._shared = SharedVerdicts() if shared is None else shared
        self._nothing = Remembered((None,) * len(policies), False, False)
        # Watching each policy apart costs time, so it starts with the first that needs it.
        self._watchful = resource_type.is_secret or bool(gaps.given_up)
        self._reportable = [
            lru_cache(_REMEMBERED_PER_POLICY)(partial(_reportable, policy.info))
            for policy in policies
        ]
        self._remembered = lru_cache(_REMEMBERED_ANSWERS)(self._to_remember)
        self._reported = lru_cache(_REMEMBERED_ANSWERS)(self._report)

    def judge(self, resource: Json, ref: Ref, keys: Keys | None = None) -> Answer:
        key = self._identity, (keys or self._sharing.keys(resource)).shared
        remembered, lookups = self._shared.get(key, self._nothing), self._lookups
        label_reads = lookups.label_reads
        lookups.label_reads += remembered.read_labels
        if remembered.is_complete:
            return self._reported(Answer(remembered.verdicts))
        subject, known = Subject(resource, ref, self._type, lookups), remembered.verdicts
        answer = None if self._watchful else self._judge_quickly(subject, known)
        if answer is None:
            self._watchful = True
            answer = self._judge_watchfully(subject, known)
        if remembered is self._nothing:
            self._shared.remember(key, self._remembered(answer, lookups.label_reads != label_reads))
        return self._reported(answer)

    def _to_remember(self, answer: Answer, read_labels: bool) -> Remembered:
        kept = tuple(
            verdicts
            if verdicts is not None
            and position not in answer.volatile
            and self._sharing.is_shared(policy, verdicts)
            else None
            for position, (policy, verdicts) in enumerate(
                zip(self._policies, answer.verdicts, strict=True)
            )
        )
        return Remembered(kept, None not in kept, read_labels)

    def _report(self, answer: Answer) -> Answer:
        return Answer(tuple(map(call, self._reportable, answer.verdicts)), answer.volatile)

    def _outside_reads(self) -> int:
        return self._lookups.reads + self._lookups.secret_reads + clock.readings

    def _judge_quickly(self, subject: Subject, known: Known) -> Answer | None:
        before = self._outside_reads()
        pairs = zip(self._judges, known, strict=True)
        try:
            verdicts = tuple(
                [tuple(judge(subject)) if kept is None else kept for judge, kept in pairs]
            )
        except Exception:
            return None
        is_plain = self._outside_reads() == before and not self._lookups.gaps
        return Answer(verdicts) if is_plain else None

    def _judge_watchfully(self, subject: Subject, known: Known) -> Answer:
        answers, volatile = [], set()
        for position, (policy, judge) in enumerate(zip(self._policies, self._judges, strict=True)):
            reads = self._outside_reads()
            kept = known[position]
            answers.append(self._judge_by(policy, judge, subject) if kept is None else kept)
            if self._type.is_secret or self._outside_reads() != reads or self._lookups.gaps:
                volatile.add(position)
            if self._lookups.gaps:
                self._gaps.by_policy[policy.info] |= self._lookups.gaps
                self._lookups.gaps.clear()
        return Answer(tuple(answers), frozenset(volatile))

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


def _reportable(policy: PolicyInfo, verdicts: Verdicts | None) -> Verdicts | None:
    return verdicts and tuple([reportable(policy, verdict) for verdict in verdicts])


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
