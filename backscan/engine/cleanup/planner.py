"""Finds the objects that cleanup rules would delete."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from backscan.changes.change import Change
from backscan.changes.deletions import Deletions
from backscan.cluster.catalog import ResourceType
from backscan.engine.planning.guard import RuleGuard
from backscan.engine.planning.inventory import Inventory
from backscan.errors import ClusterError
from backscan.lookups.lookups import Lookups
from backscan.objects import Identity, Json, Ref, dig, ref_of
from backscan.policies.cleanup_rule import CleanupRule, Deletion
from backscan.policies.compiled import Subject
from backscan.policies.policy import Policy
from backscan.results import Outcome, Result, Verdict, reportable

_Guard = RuleGuard[CleanupRule]
_Votes = list[tuple[_Guard, Deletion]]
# Where rules disagree, the propagation that deletes least holds.
_RESTRAINT = ("Orphan", "", "Background", "Foreground")


class CleanupPlanner:
    """Objects are judged a page at a time, and only those to be deleted are kept."""

    def __init__(
        self,
        rules: Sequence[tuple[Policy, CleanupRule]],
        lookups: Lookups,
        inventory: Inventory,
        deletions: Deletions,
        namespace: str,
    ) -> None:
        self.guards = [RuleGuard(policy, rule, lookups) for policy, rule in rules]
        self._lookups, self._inventory, self._deletions = lookups, inventory, deletions
        self._namespace = namespace

    def plan(self) -> tuple[list[Change], list[Result]]:
        results: list[Result] = []
        doomed: dict[Identity, tuple[Subject, _Votes]] = {}
        for (served, namespace), guards in self._listings().items():
            try:
                for subject in self._subjects(served, namespace, guards):
                    votes, verdicts = self._judge(subject, guards)
                    results += verdicts
                    if votes:
                        doomed.setdefault(subject.ref.identity, (subject, []))[1].extend(votes)
            except ClusterError as error:
                self._inventory.note_gap(served, str(error), (e.policy.info for e in guards))
        self._deletions.expect(subject.ref for subject, _ in doomed.values())
        changes = [self._change(*doomed[identity]) for identity in sorted(doomed)]
        return changes, sorted(results, key=lambda each: each.resource.identity)

    def replan(self, target: Ref, current: Json) -> Change | None:
        for each in self.guards:
            each.insist_on_answers()
        subject, votes = None, []
        for (served, namespace), guards in self._listings().items():
            if (served.api_version, served.kind) == target[:2] and namespace in (
                "",
                target.namespace,
            ):
                subject = Subject(current, target, served, self._lookups)
                votes += self._judge(subject, guards)[0]
        return self._change(subject, votes) if subject and votes else None

    def _listings(self) -> dict[tuple[ResourceType, str], list[_Guard]]:
        listings: dict[tuple[ResourceType, str], list[_Guard]] = defaultdict(list)
        for guard in self.guards:
            namespace = guard.policy.info.namespace or self._namespace
            for served in self._inventory.trigger_types(guard.rule, guard.policy.info):
                if served.namespaced or not namespace:
                    listings[served, namespace].append(guard)
        return listings

    def _subjects(
        self, served: ResourceType, namespace: str, guards: list[_Guard]
    ) -> Iterator[Subject]:
        markers = {each.rule.marker for each in guards}
        for page in self._lookups.cluster.pages(served, namespace):
            for text in page:
                if any(marker in text for marker in markers):
                    resource = msgspec.json.decode(text)
                    yield Subject(resource, ref_of(resource), served, self._lookups)

    def _judge(self, subject: Subject, guards: list[_Guard]) -> tuple[_Votes, list[Result]]:
        votes: _Votes = []
        results: list[Result] = []
        for guard in () if dig(subject.resource, "metadata", "deletionTimestamp") else guards:
            outcome = _decision(guard, subject)
            if isinstance(outcome, Deletion):
                votes.append((guard, outcome))
                outcome = Verdict(guard.rule.name, Outcome.PASS, f"deleted {subject.ref}")
            if outcome:
                info = guard.policy.info
                results.append(Result(info, reportable(info, outcome), subject.ref))
        return votes, results

    def _change(self, subject: Subject, votes: _Votes) -> Change:
        causes = tuple(dict.fromkeys(guard.cause for guard, _ in votes))
        propagation = min((each.propagation for _, each in votes), key=_RESTRAINT.index)
        return self._deletions.change(subject.type, subject.resource, causes, propagation)


def _decision(guard: _Guard, subject: Subject) -> Deletion | Verdict | None:
    selected = guard.selects(subject)
    if selected is not True:
        return selected or None
    is_secret = subject.type.is_secret
    outcome = guard.guarded(partial(guard.rule.decide, subject), on_secret=is_secret)
    is_error = isinstance(outcome, Verdict) and outcome.outcome is Outcome.ERROR
    if isinstance(outcome, Verdict) and is_error and (is_secret or guard.saw_secret):
        blind = guard.blinded(subject, subject.resource)
        return guard.redacted(outcome, guard.guarded(partial(guard.rule.decide, blind)))
    return outcome
