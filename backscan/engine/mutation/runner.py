"""Runs one rule, so that no failure escapes it and no word of it quotes a Secret."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

from backscan import clock
from backscan.changes.change import Cause
from backscan.changes.masking import STAND_IN
from backscan.engine.mutation.fingerprints import text_of
from backscan.engine.mutation.subresources import view_of, written_back
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    EvaluationError,
    unexpected_failure,
)
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, dig
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import (
    Activation,
    Aim,
    Attempt,
    Memo,
    MutationRule,
    TriggeredRule,
)
from backscan.policies.policy import Policy
from backscan.results import Outcome, Verdict
from backscan.secrets import WITHHELD, is_secret, masked

T = TypeVar("T")

_IDENTITY = (
    ("apiVersion",),
    ("kind",),
    *(("metadata", name) for name in ("name", "namespace", "uid", "resourceVersion")),
)
# Each look-up that gets no answer takes all its retries, so a rule then stops asking.
_MOST_UNANSWERED = 3


@dataclass(slots=True)
class Trigger:
    subject: Subject
    triggered: TriggeredRule
    blind: TriggeredRule | None = None


class Runner:
    def __init__(self, policy: Policy, rule: MutationRule, lookups: Lookups) -> None:
        self.policy, self.rule = policy, rule
        self.cause = Cause(policy.info, rule.name)
        # Loaded values are kept between targets, so these two stay on once they are set.
        self.saw_secret = self.saw_clock = False
        # What the rule's look-ups could not read.
        self.gaps: set[str] = set()
        # How often the rule has gone undecided for want of an answer, in matching and after it.
        self.unanswered: Counter[bool] = Counter()
        self._last_unanswered = ""
        self._needs_answers = False
        self._lookups = lookups
        self._blind_lookups = lookups.masking(STAND_IN)
        self._memo: Memo = {}
        self._blind_memo: Memo = {}

    @cached_property
    def words(self) -> frozenset[str]:
        """What the policy itself spells out, and so cannot give a Secret away as a key."""
        text = text_of(self.policy.document["spec"])
        return frozenset(re.findall(r"[\w./-]+", text) + re.findall(r"[\w.-]+", text))

    def insist_on_answers(self) -> None:
        """From now on ClusterUnavailableError passes through, and is no `error` result."""
        self._needs_answers = True
        self.unanswered.clear()

    def selects(self, subject: Subject) -> bool | Verdict:
        return self.guarded(partial(self.rule.selects, subject), matching=True)

    def admits(self, aim: Aim, target: Subject) -> bool | Verdict:
        return self.guarded(partial(aim.admits, target), matching=True) if aim.admits else True

    def guarded(
        self, work: Callable[[], T], *, on_secret: bool = False, matching: bool = False
    ) -> T | Verdict:
        if self.unanswered[matching] >= _MOST_UNANSWERED:
            return self._unanswered(self._last_unanswered, matching)
        lookups, name = self._lookups, self.policy.info.qualified_name
        secret_reads, readings, gaps = lookups.secret_reads, clock.readings, lookups.gaps.copy()
        try:
            with lookups.guarding_secrets(name, knows_secret=self.saw_secret or on_secret):
                return work()
        except ClusterUnavailableError as error:
            if self._needs_answers:
                raise
            return self._unanswered(str(error), matching)
        except (EvaluationError, ClusterError) as error:
            # A refusal is kept, so only its text shows that a second rule has met it too.
            self.gaps.update(gap for gap in gaps if gap in str(error))
            return self.error(str(error))
        except Exception as error:
            return self.error(unexpected_failure(error))
        finally:
            self.gaps |= lookups.gaps - gaps
            self.saw_secret |= lookups.secret_reads != secret_reads
            self.saw_clock |= clock.readings != readings

    def _unanswered(self, problem: str, matching: bool) -> Verdict:
        self.unanswered[matching] += 1
        self.gaps.add(problem)
        self._last_unanswered = problem
        return self.error(problem)

    def error(self, message: str) -> Verdict:
        return Verdict(self.rule.name, Outcome.ERROR, message)

    def redacted(self, verdict: Verdict, blind: object) -> Verdict:
        """Only errors and a patch's properties quote values; they take the blind run's words."""
        if verdict.outcome is Outcome.PASS:
            return verdict._replace(
                properties=blind.properties if isinstance(blind, Verdict) else ()
            )
        if verdict.outcome is not Outcome.ERROR:
            return verdict
        if isinstance(blind, Verdict) and blind.outcome is Outcome.ERROR:
            return blind
        return self.error(WITHHELD)

    def fire(self, trigger: Subject, unpatched: Json) -> TriggeredRule:
        is_blind = trigger.lookups is self._blind_lookups
        return self.rule.fire(
            Activation(trigger, unpatched, self._blind_memo if is_blind else self._memo)
        )

    def blinded(self, subject: Subject, shown: Json) -> Subject:
        resource = masked(shown, STAND_IN) if is_secret(shown) else shown
        return Subject(resource, subject.ref, subject.type, self._blind_lookups)

    def blind_rule(self, trigger: Trigger) -> TriggeredRule:
        if trigger.blind is None:
            subject = self.blinded(trigger.subject, trigger.subject.resource)
            trigger.blind = self.fire(subject, subject.resource)
        return trigger.blind

    def attempt(
        self, triggered: TriggeredRule, target: Subject, aim: Aim | None, *, forced: bool = False
    ) -> Attempt:
        """`aim` is None for a rule that works in place, whose gate is passed here."""
        outcome = self.guarded(
            lambda: self._attempt(triggered, target, aim, forced), on_secret=target.type.is_secret
        )
        return Attempt(outcome, target.resource) if isinstance(outcome, Verdict) else outcome

    def _attempt(
        self, triggered: TriggeredRule, target: Subject, aim: Aim | None, forced: bool
    ) -> Attempt | Verdict:
        if aim is None and not forced and (stop := triggered.gate()):
            return stop
        entry, subresource = (aim.entry, aim.subresource) if aim else (0, "")
        view = view_of(target, subresource)
        verdict, patched, dropped = triggered.attempt(view, entry, forced=forced)
        if patched is view.resource:
            return verdict
        for path in _IDENTITY:
            if dig(patched, *path) != dig(view.resource, *path):
                raise EvaluationError(f"a patch cannot change an object's {'.'.join(path)}")
        resource = written_back(target.resource, view.resource, patched, subresource)
        if resource is target.resource:
            message = f"no patches applied to the {subresource} subresource"
            return Verdict(self.rule.name, Outcome.SKIP, message)
        written = [
            each for each in dropped if not subresource or each.startswith(f"/{subresource}")
        ]
        return Attempt(verdict, resource, written)
