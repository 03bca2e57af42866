"""Keeps a retrofit off what controllers make from their templates.

A Deployment adopts any old ReplicaSet whose template equals its own. Patch both, and it keeps
its old pods and has no revision to go back to.
"""

from collections.abc import Sequence

from backscan.cluster.catalog import ResourceType
from backscan.engine.planning.inventory import Inventory
from backscan.objects import Json, Ref, dig
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import MutationRule
from backscan.workloads import placement_of

_POD, _REPLICA_SET, _JOB = ("", "Pod"), ("apps", "ReplicaSet"), ("batch", "Job")
_MADE_BY_CONTROLLERS = (_POD, _REPLICA_SET, _JOB)
_WORKLOAD_VERSIONS = {"Deployment": "apps/v1", "CronJob": "batch/v1"}


class Owners:
    """For one written rule, whose `rules` are itself and those that autogen made from it."""

    def __init__(self, rules: Sequence[MutationRule], inventory: Inventory) -> None:
        self._rules, self._inventory = rules, inventory
        self._is_about_others: dict[ResourceType, bool] = {}

    def reached(self, subject: Subject) -> Ref | None:
        """The topmost owner that the rule selects. Raises EvaluationError if it cannot be read."""
        found = None
        # A Pod has at most a ReplicaSet or a Job between itself and its workload.
        for _ in range(2):
            if (owner := self._owner(subject)) is None:
                break
            if any(rule.selects(owner) for rule in self._rules_for(owner.type)):
                found = owner.ref
            subject = owner
        return found

    def _rules_for(self, served: ResourceType) -> list[MutationRule]:
        return [rule for rule in self._rules if any(each.matches(served) for each in rule.triggers)]

    def _owner(self, subject: Subject) -> Subject | None:
        if _kind_of(subject.type) not in _MADE_BY_CONTROLLERS:
            return None
        owner, kind, name, _ = placement_of(subject.resource, subject.ref)
        if owner is None or not self._selects_other_kinds(subject):
            return None
        found = self._read(owner, subject)
        # Files often have a Pod and its Deployment, and not the ReplicaSet between them.
        if found is None and kind != owner.kind:
            return self._read(Ref(_WORKLOAD_VERSIONS[kind], kind, owner.namespace, name), subject)
        return found

    def _selects_other_kinds(self, subject: Subject) -> bool:
        """A rule about Pods alone needs no permission to read their owners."""
        if subject.type not in self._is_about_others:
            types = subject.lookups.catalog().types
            self._is_about_others[subject.type] = any(
                self._rules_for(each) for each in types if each != subject.type
            )
        return self._is_about_others[subject.type]

    def _read(self, ref: Ref, owned: Subject) -> Subject | None:
        served = owned.lookups.catalog().for_kind(ref.api_version, ref.kind)
        if served and (self._rules_for(served) or _kind_of(served) in (_REPLICA_SET, _JOB)):
            return self._inventory.find(served, ref.namespace, ref.name)
        return None


def owner_of_changed_template(subject: Subject, after: Json) -> Ref | None:
    """The owner, if the object is a ReplicaSet that has one and `after` has another template."""
    if _kind_of(subject.type) != _REPLICA_SET:
        return None
    is_changed = dig(subject.resource, "spec", "template") != dig(after, "spec", "template")
    return placement_of(subject.resource, subject.ref).owner if is_changed else None


def _kind_of(served: ResourceType) -> tuple[str, str]:
    return served.group, served.kind
