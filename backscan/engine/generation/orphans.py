"""Judges the objects that a rule once made and no longer asks for. Only evidence deletes one."""

from typing import NamedTuple

from backscan.cluster.catalog import ResourceType
from backscan.engine.generation.claims import Claims
from backscan.engine.generation.ownership import (
    SOURCE,
    TRIGGER,
    Origin,
    label_value,
    origin_of,
)
from backscan.engine.planning.inventory import Inventory
from backscan.objects import dig
from backscan.policies.compiled import Subject
from backscan.results import UNPLANNED, Outcome, Verdict

_KEPT = (
    "this rule generated it and no longer asks for it; it is kept, since neither its trigger nor "
    "its source is known to be gone"
)


class _Census(NamedTuple):
    """Every object of a kind, by uid and by name."""

    by_uid: dict[str, Subject]
    by_name: dict[tuple[str, str], Subject]

    def find(self, origin: Origin, served: ResourceType) -> Subject | None:
        namespace = origin.namespace if served.namespaced else ""
        return self.by_uid.get(origin.uid) or self.by_name.get((namespace, origin.name))


class Orphans:
    def __init__(self, claims: Claims, inventory: Inventory) -> None:
        self._claims, self._inventory, self._policy = claims, inventory, claims.cause.policy
        self._censuses: dict[tuple[ResourceType, str], _Census | None] = {}
        self._passed_over = {each.ref for each in (*claims.skipped, *claims.undecided)}

    def judge(self, orphan: Subject) -> Verdict | None:
        """A pass means that it is to be deleted. None, that the rule has nothing to say of it."""
        claims, origin = self._claims, origin_of(orphan.resource, TRIGGER)
        if orphan.ref.identity in claims.sources or claims.rule.fires_on_deletion:
            return None
        kinds = self._inventory.trigger_types(claims.rule, self._policy)
        served = next((e for e in kinds if (e.group, e.kind) == origin[:2]), None)
        is_foreign = self._policy.namespace not in ("", origin.namespace)
        if served is None or is_foreign or not (origin.uid or origin.name):
            return self._kept()
        census = self._census(served, self._policy.namespace)
        if census is None or not self._inventory.incomplete.isdisjoint(kinds):
            return None
        if (trigger := census.find(origin, served)) is None:
            # With no name to go by, it may be a restored trigger's, which has a new uid.
            is_doubtful = claims.may_want(orphan.ref, if_unknown=not origin.name)
            return None if is_doubtful else self._deleted(orphan, TRIGGER)
        if trigger.ref in claims.decided:
            return self._deleted(orphan, SOURCE) if self._lacks_source(orphan) else self._kept()
        return None if trigger.ref in self._passed_over else self._kept()

    def _lacks_source(self, clone: Subject) -> bool:
        """Its labels outrank the rule, which a typing mistake may have pointed elsewhere."""
        origin = origin_of(clone.resource, SOURCE)
        if not (origin.uid or (origin.name and (origin.namespace or not clone.type.namespaced))):
            return clone.ref[2:] in self._claims.sourceless
        census = self._census(clone.type, self._policy.namespace or origin.namespace)
        return census is not None and census.find(origin, clone.type) is None

    def _census(self, served: ResourceType, namespace: str) -> _Census | None:
        if (served, namespace) not in self._censuses:
            found = self._inventory.whole_listing(served, namespace, self._policy)
            uids = ((dig(each.resource, "metadata", "uid"), each) for each in found or ())
            census = _Census(
                {uid: each for uid, each in uids if uid},
                {(each.ref.namespace, label_value(each.ref.name)): each for each in found or ()},
            )
            self._censuses[served, namespace] = None if found is None else census
        return self._censuses[served, namespace]

    def _deleted(self, orphan: Subject, role: str) -> Verdict:
        message = f"deleted {orphan.ref}, whose {role} is gone"
        return Verdict(self._claims.rule.name, Outcome.PASS, message)

    def _kept(self) -> Verdict:
        return Verdict(self._claims.rule.name, Outcome.WARN, _KEPT, (UNPLANNED,))
