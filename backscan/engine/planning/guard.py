"""Runs one rule, so that no failure escapes it and no word of it quotes a Secret."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from typing import Generic, TypeVar

from backscan import clock
from backscan.changes.change import Cause
from backscan.changes.masking import STAND_IN
from backscan.engine.planning.fingerprints import text_of
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    EvaluationError,
    unexpected_failure,
)
from backscan.lookups.lookups import Lookups
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.policies.plan_rule import PlanRule
from backscan.policies.policy import Policy
from backscan.results import Outcome, Verdict
from backscan.secrets import WITHHELD, is_secret, masked

T = TypeVar("T")
Rule = TypeVar("Rule", bound=PlanRule)

# Each look-up that gets no answer takes all its retries, so a rule then stops asking.
_MOST_UNANSWERED = 3


class RuleGuard(Generic[Rule]):
    def __init__(self, policy: Policy, rule: Rule, lookups: Lookups) -> None:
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

    def blinded(self, subject: Subject, shown: Json) -> Subject:
        resource = masked(shown, STAND_IN) if is_secret(shown) else shown
        return Subject(resource, subject.ref, subject.type, self._blind_lookups)
