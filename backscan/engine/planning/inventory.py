"""Reads triggers and targets, each listing once."""

import copy
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from backscan.cluster.api_paths import is_segment
from backscan.cluster.catalog import ResourceType
from backscan.errors import ClusterError
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, Ref, ref_of
from backscan.policies.compiled import KindSelector, Subject
from backscan.policies.needed_kinds import selected_types
from backscan.policies.plan_rule import PlanRule
from backscan.results import PolicyInfo

# A namespace and a name. Either is empty where all are wanted.
Place = tuple[str, str]

# Past this many requests for one kind, a single listing is cheaper.
_FEW_REQUESTS = 16


class Inventory:
    """With `named_triggers`, no other object counts as a trigger."""

    def __init__(self, lookups: Lookups, named_triggers: Collection[Ref] | None = None) -> None:
        self.named_triggers = (
            None if named_triggers is None else {e.identity for e in named_triggers}
        )
        self.gaps: dict[PolicyInfo, set[str]] = defaultdict(set)
        # Kinds of which some object may have been missed.
        self.incomplete: set[ResourceType] = set()
        self._lookups = lookups
        self._types: dict[KindSelector, list[ResourceType]] = {}
        self._listings: dict[tuple[ResourceType, str], list[Subject]] = {}
        self._listed: dict[tuple[ResourceType, str, str], Subject] = {}

    @property
    def is_live(self) -> bool:
        return self._lookups.catalog().is_live

    def types(self, selector: KindSelector, policy: PolicyInfo) -> list[ResourceType]:
        if selector not in self._types:
            self._types[selector] = selected_types(selector.matches, self._lookups.catalog())
        if "*" in selector.text or not (self._types[selector] or selector.generated):
            self.gaps[policy].update(self._lookups.catalog().gaps)
        return self._types[selector]

    def trigger_types(self, rule: PlanRule, policy: PolicyInfo) -> list[ResourceType]:
        types = [each for kinds in rule.triggers for each in self.types(kinds, policy)]
        if rule.timed:
            # Nothing scans Events, but a cleanup that names them means them.
            named = [each for each in rule.triggers if "*" not in each.text]
            events = (e for e in self._lookups.catalog().types if e.listable and not e.is_scannable)
            types += [each for each in events if any(e.matches(each) for e in named)][:1]
        return list(dict.fromkeys(e for e in types if e.namespaced or not policy.namespace))

    def trigger_places(self, served: ResourceType, policy: PolicyInfo) -> list[Place]:
        if self.named_triggers is None:
            return [(policy.namespace, "")]
        return [
            (namespace, name)
            for group, kind, namespace, name in self.named_triggers
            if (group, kind) == (served.group, served.kind) and policy.namespace in ("", namespace)
        ]

    def may_trigger(self, ref: Ref) -> bool:
        return self.named_triggers is None or ref.identity in self.named_triggers

    def triggers(self, rule: PlanRule, policy: PolicyInfo) -> list[Subject]:
        """The objects of the rule's kinds, in order, whether or not it selects them."""
        found: list[Subject] = []
        for served in self.trigger_types(rule, policy):
            places = {each: [policy] for each in self.trigger_places(served, policy)}
            found += self.read(served, places, policy.namespace, redact=False)
        return in_order(each for each in found if self.may_trigger(each.ref))

    def lacks_trigger(self, rule: PlanRule, policy: PolicyInfo) -> bool:
        """Whether one of the named triggers that could be the rule's is not there."""
        named = sum(len(self.trigger_places(e, policy)) for e in self.trigger_types(rule, policy))
        return len(self.triggers(rule, policy)) < named

    def for_all_triggers(self) -> "Inventory":
        """With the same listings and gaps."""
        view = copy.copy(self)
        view.named_triggers = None
        return view

    def whole_listing(
        self, served: ResourceType, namespace: str, policy: PolicyInfo
    ) -> list[Subject] | None:
        """None, and a gap, if it cannot be read. Only a listing shows that an object is gone."""
        try:
            return self._listing(served, namespace if served.namespaced else "")
        except ClusterError as error:
            self.note_gap(served, str(error), [policy])
            return None

    def read(
        self,
        served: ResourceType,
        places: Mapping[Place, Collection[PolicyInfo]],
        within: str,
        *,
        redact: bool,
    ) -> list[Subject]:
        """At least the objects at those places, all of which lie `within` one namespace or "".

        A place that cannot be read is a gap of the policies that want it.
        With `redact`, a gap does not quote the cluster's answer, which could name a place.
        """
        if (
            len(places) > _FEW_REQUESTS
            or (within, "") in places
            or (served, within) in self._listings
        ):
            try:
                return self._listing(served, within)
            except ClusterError as error:
                # An account may be allowed single namespaces or names and not the whole.
                if (within, "") in places:
                    self.note_gap(served, str(error), places[within, ""])
        found: list[Subject] = []
        for namespace, name in sorted(set(places) - {(within, "")}):
            try:
                found += self._at(served, namespace, name)
            except ClusterError as error:
                reason = "some could not be read" if redact else str(error)
                self.note_gap(served, reason, places[namespace, name])
        return found

    def find(self, served: ResourceType, namespace: str, name: str) -> Subject | None:
        """One object, from a listing if there has been one. Raises EvaluationError."""
        namespace = namespace if served.namespaced else ""
        if (served, "") in self._listings or (served, namespace) in self._listings:
            return self._listed.get((served, namespace, name))
        found = self._lookups.get(served, namespace, name, policy_namespace="")
        return next(iter(self._subjects(served, [found] if found else [])), None)

    def note_gap(self, served: ResourceType, reason: str, policies: Iterable[PolicyInfo]) -> None:
        self.incomplete.add(served)
        for policy in policies:
            self.gaps[policy].add(f"{served}: {reason}")

    def _at(self, served: ResourceType, namespace: str, name: str) -> list[Subject]:
        if not all(is_segment(part) for part in (namespace, name) if part):
            return []
        if not name:
            return self._listing(served, namespace)
        found = self._lookups.cluster.get(served, namespace, name)
        return self._subjects(served, [found] if found else [])

    def _listing(self, served: ResourceType, namespace: str) -> list[Subject]:
        if (served, namespace) not in self._listings:
            found = self._lookups.cluster.objects(served, namespace)
            subjects = self._listings[served, namespace] = self._subjects(served, found)
            self._listed |= {(served, each.ref.namespace, each.ref.name): each for each in subjects}
        return self._listings[served, namespace]

    def _subjects(self, served: ResourceType, found: Iterable[Json]) -> list[Subject]:
        return [
            Subject(each, ref_of(each), served, self._lookups)
            for each in found
            if each["apiVersion"] == served.api_version
        ]


def in_order(subjects: Iterable[Subject]) -> list[Subject]:
    unique = {each.ref.identity: each for each in subjects}
    return [unique[identity] for identity in sorted(unique)]
