"""Compares what generating rules ask for with what is there."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from backscan.changes.change import Change
from backscan.changes.deletions import Deletions
from backscan.changes.diffs import differs
from backscan.changes.gitops import GitOps
from backscan.cluster.catalog import ResourceType
from backscan.engine.generation.changes import correction, creation, in_line
from backscan.engine.generation.claims import Claim, Claims
from backscan.engine.generation.orphans import Orphans
from backscan.engine.generation.ownership import SOURCE, TRIGGER, is_made_by, is_origin, origin_of
from backscan.engine.planning.fingerprints import text_of
from backscan.engine.planning.guard import RuleGuard
from backscan.engine.planning.inventory import Inventory, Place
from backscan.lookups.lookups import Lookups
from backscan.objects import Identity, Json, Ref, dig, ref_of
from backscan.policies.compiled import Subject
from backscan.policies.generation_rule import GenerationRule
from backscan.policies.policy import Policy
from backscan.results import (
    GENERATED_PROPERTY,
    UNPLANNED,
    Outcome,
    PolicyInfo,
    Result,
    Verdict,
    reportable,
)

_READS_SECRETS = re.compile(r"\bsecrets\b|\bglobal(?:Reference|Context)\b")

# An outcome, and what follows the object's name in its message.
_State = tuple[Outcome, str]
_IN_PLACE: _State = Outcome.PASS, "is in place"
_FOREIGN: _State = Outcome.FAIL, "exists, but this rule did not generate it, so it is left alone"
_CONTESTED: _State = Outcome.FAIL, "is generated otherwise, by another rule or for another trigger"
_TERMINATING: _State = Outcome.FAIL, "is being deleted, and cannot be generated until it is gone"
_UNREAD: _State = Outcome.ERROR, "could not be read"
_OUT_OF_REACH: _State = (
    Outcome.FAIL,
    "is missing or has drifted, outside the namespace of this plan",
)


class GenerationPlanner:
    """Results are about triggers, one for each object asked for, and about orphans."""

    def __init__(
        self,
        rules: Sequence[tuple[Policy, GenerationRule]],
        lookups: Lookups,
        inventory: Inventory,
        gitops: GitOps,
        deletions: Deletions,
        namespace: str,
    ) -> None:
        self.guards = [RuleGuard(policy, rule, lookups) for policy, rule in rules]
        self._lookups, self._inventory, self._namespace = lookups, inventory, namespace
        self._gitops, self._deletions = gitops, deletions

    def plan(self) -> tuple[list[Change], list[Result]]:
        changes: list[Change | None] = []
        results = [
            Result(claims.cause.policy, verdict, trigger)
            for claims in self._claims
            for trigger, verdict in claims.verdicts
            if self._is_in_reach(trigger)
        ]
        wanted = {
            identity: claims
            for identity, claims in sorted(self._wanted.items())
            if any(self._is_in_reach(e.ref) or self._is_in_reach(e.trigger.ref) for e in claims)
        }
        # First, so that their listings also answer for what is wanted.
        orphans = [(each, orphan) for each in self._orphans for orphan in self._made_by(each)]
        existing = self._existing(wanted)
        for identity, claims in wanted.items():
            current = existing.get(identity)
            if current is None and claims[0].downstream.type in self._inventory.incomplete:
                change, states = None, [_UNREAD] * len(claims)
            else:
                change, states = self._meet(claims, current)
            if change and not self._is_in_reach(change.resource):
                change, states = None, [_OUT_OF_REACH] * len(claims)
            changes.append(change)
            results += map(_result, claims, states)
        self._deletions.expect(e.ref for _, e in orphans if e.ref.identity not in self._wanted)
        for owner, orphan in orphans:
            change, verdict = self._judge_orphan(owner, orphan)
            changes.append(change)
            results += [Result(owner.cause.policy, verdict, orphan.ref)] if verdict else []
        reported = (e._replace(verdict=reportable(e.policy, e.verdict)) for e in results)
        return list(filter(None, changes)), list(reported)

    def replan(self, target: Ref, current: Json | None) -> Change | None:
        if any(each.unanswered for each in self.guards):
            # Some triggers may have been passed over.
            for name in ("_claims", "_wanted", "_orphans", "_all_claims"):
                vars(self).pop(name, None)
        for each in self.guards:
            each.insist_on_answers()
        if claims := self._wanted.get(target.identity):
            return self._meet(claims, current)[0]
        served = self._lookups.catalog().for_kind(target.api_version, target.kind)
        for owner in self._orphans:
            if current and served and is_made_by(current, owner.cause):
                orphan = Subject(current, target, served, self._lookups)
                return self._judge_orphan(owner, orphan)[0]
        return None

    def would_revert(self, change: Change) -> bool:
        """Whether synchronizing would take back another rule's patch."""
        claims = self._wanted.get(change.resource.identity)
        return bool(claims and self._meet(claims, change.after)[0])

    @cached_property
    def _claims(self) -> list[Claims]:
        return self._claims_in(self._inventory)

    @cached_property
    def _all_claims(self) -> list[Claims]:
        """No object is an orphan until every trigger has been asked, named or not."""
        inventory = self._inventory
        if inventory.named_triggers is None:
            return self._claims
        synchronized = (each for each in self.guards if each.rule.synchronize)
        if any(inventory.lacks_trigger(each.rule, each.policy.info) for each in synchronized):
            return self._claims_in(inventory.for_all_triggers())
        return []

    def _claims_in(self, inventory: Inventory) -> list[Claims]:
        taken: dict[PolicyInfo, set[Ref]] = defaultdict(set)
        return [
            Claims(each, inventory.triggers(each.rule, each.policy.info), taken[each.policy.info])
            for each in self.guards
        ]

    @cached_property
    def _wanted(self) -> dict[Identity, list[Claim]]:
        wanted: dict[Identity, list[Claim]] = defaultdict(list)
        for claims in self._claims:
            for identity, each in claims.by_object.items():
                wanted[identity] += each
        return dict(wanted)

    @cached_property
    def _orphans(self) -> dict[Claims, Orphans]:
        return {e: Orphans(e, self._inventory) for e in self._all_claims if e.rule.synchronize}

    def _is_in_reach(self, ref: Ref) -> bool:
        is_own_namespace = ref.identity == ("", "Namespace", "", self._namespace)
        return self._namespace in ("", ref.namespace) or is_own_namespace

    def _existing(self, wanted: dict[Identity, list[Claim]]) -> dict[Identity, Json]:
        places: dict[ResourceType, dict[Place, set[PolicyInfo]]] = defaultdict(dict)
        for claims in wanted.values():
            policies = {each.claims.cause.policy for each in claims}
            places[claims[0].downstream.type][claims[0].ref[2:]] = policies
        found: dict[Identity, Json] = {}
        for served, at in places.items():
            if not self._inventory.is_live:
                # A file can have the object at another version.
                given = filter(None, (self._lookups.cluster.get(served, *each) for each in at))
                found |= {ref_of(each).identity: each for each in given}
                continue
            namespaces = {namespace for namespace, _ in at}
            within = namespaces.pop() if len(namespaces) == 1 else ""
            read = self._inventory.read(served, at, within, redact=False)
            found |= {each.ref.identity: each.resource for each in read}
        return found

    def _meet(
        self, claims: list[Claim], current: Json | None
    ) -> tuple[Change | None, list[_State]]:
        """The change to one object, and its state for each claim."""
        if current is None:
            first = claims[0]
            states = [
                (Outcome.PASS, "is generated") if _agree(first, each) else _CONTESTED
                for each in claims
            ]
            triggers = [each.trigger.ref for each in claims if _agree(first, each)]
            return creation(first, triggers), states
        own = [each for each in claims if is_made_by(current, each.claims.cause)]
        if not own or dig(current, "metadata", "deletionTimestamp"):
            return None, [_TERMINATING if own else _FOREIGN] * len(claims)
        # It stays with the trigger that it was made for.
        origin = origin_of(current, TRIGGER)
        first = next((each for each in own if is_origin(origin, each.trigger.resource)), own[0])
        change, state = None, _IN_PLACE
        triggers = [each.trigger.ref for each in claims if _agree(first, each)]
        is_followed = (
            first.claims.rule.synchronize and first.ref.identity not in first.claims.sources
        )
        if self._inventory.named_triggers is not None:
            # Its own trigger may be among those that this plan does not see.
            is_followed &= is_origin(origin, first.trigger.resource)
        if is_followed and (change := correction(first, triggers, current, self._gitops)):
            state = Outcome.PASS, "is synchronized"
        return change, [state if _agree(first, each) else _CONTESTED for each in claims]

    def _made_by(self, owner: Claims) -> Iterator[Subject]:
        """The objects with the rule's labels."""
        policy = owner.cause.policy
        named = (e for kinds in owner.rule.targets for e in self._inventory.types(kinds, policy))
        made = (claims[0].downstream.type for claims in owner.by_object.values())
        namespace = policy.namespace or self._namespace
        for served in {(each.group, each.kind): each for each in (*named, *made)}.values():
            if served.namespaced or not namespace:
                for each in self._inventory.whole_listing(served, namespace, policy) or ():
                    if is_made_by(each.resource, owner.cause):
                        yield each

    def _judge_orphan(self, owner: Claims, orphan: Subject) -> tuple[Change | None, Verdict | None]:
        is_foreign = owner.cause.policy.namespace not in ("", orphan.ref.namespace)
        is_wanted = any(orphan.ref.identity in each.by_object for each in self._all_claims)
        if is_foreign or is_wanted or dig(orphan.resource, "metadata", "deletionTimestamp"):
            return None, None
        verdict = self._orphans[owner].judge(orphan)
        if verdict is None or verdict.outcome is not Outcome.PASS:
            return None, verdict if self._inventory.named_triggers is None else None
        sensitive = _may_hold_secret(owner, orphan.resource)
        change = self._deletions.change(
            orphan.type, orphan.resource, (owner.cause,), "Background", sensitive=sensitive
        )
        return change, verdict


def _may_hold_secret(owner: Claims, orphan: Json) -> bool:
    """With its trigger gone, the rule may not have run at all, and so has seen no Secret."""
    # Only a classic rule is sure to have copied its source as it was.
    if owner.rule.name and (source := origin_of(orphan, SOURCE).kind):
        return source == "Secret"
    return (
        owner.guard.saw_secret
        or origin_of(orphan, TRIGGER).kind == "Secret"
        or bool(_READS_SECRETS.search(text_of(owner.guard.policy.document["spec"])))
    )


def _agree(first: Claim, other: Claim) -> bool:
    """Whether the object that meets the first claim meets the other too."""
    if other.claims is not first.claims or other is first:
        return other is first
    wanted = other.downstream.resource
    base = first.downstream.resource
    return not first.claims.rule.synchronize or not differs(base, in_line(other, base, wanted))


def _result(claim: Claim, state: _State) -> Result:
    outcome, words = state
    properties = (*claim.properties, (GENERATED_PROPERTY, str(claim.ref)))
    if state in (_FOREIGN, _CONTESTED, _TERMINATING):
        properties += (UNPLANNED,)
    verdict = Verdict(claim.claims.rule.name, outcome, f"{claim.ref} {words}", properties)
    return Result(claim.claims.cause.policy, verdict, claim.trigger.ref)
