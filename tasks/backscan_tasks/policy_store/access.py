"""Asks a cluster whether backscan may do there what a policy needs."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.policies.compiled import KindSelector
from backscan.policies.needed_kinds import selected_types
from backscan.policies.plan_rule import PlanRule
from backscan.policies.policy import Policy
from backscan.policies.triggering import CREATE, UPDATE
from backscan.policies.unserved_kinds import unserved
from backscan_models.tables import Action
from backscan_tasks.settings import Settings

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


# What only triggered rules lack shows in the status, and is no gap of a scheduled job.
_TRIGGERED = Action.APPLY


class Access(NamedTuple):
    """Permissions that are missing, such as "list pods", by the action that needs them."""

    missing: dict[Action, list[str]]
    unserved: list[str]
    # The cluster serves none of the kinds that the policy names.
    is_idle: bool


class AccessReviewer:
    def __init__(
        self, cluster: "LiveCluster", catalog: Catalog, settings: Settings, namespace: str = ""
    ) -> None:
        self._catalog = catalog
        self._allows = cache(cluster.allows)
        self._applies, self._settings = settings.applies, settings
        self._namespace = namespace
        # The verb, type and namespace of every permission that has been found missing.
        self.denied: set[tuple[str, ResourceType, str]] = set()

    def lacks(self, verb: str, resource_type: ResourceType, namespace: str = "") -> bool:
        if is_denied := not self._allows(verb, resource_type, namespace):
            self.denied.add((verb, resource_type, namespace))
        return is_denied

    def review(self, policy: Policy) -> Access:
        namespace = policy.info.namespace or self._namespace
        missing: dict[Action, list[str]] = {Action.SCAN: [], Action.PLAN: [], _TRIGGERED: []}
        for action, verb, resource_type in dict.fromkeys(self._needs(policy)):
            if namespace and not resource_type.namespaced:
                continue
            if self.lacks(verb, resource_type, namespace):
                place = f" in namespace {namespace}" if namespace else ""
                missing[action].append(f"{verb} {resource_type}{place}")
        selectors = tuple(_selectors(policy))
        absent = unserved(selectors, self._catalog)
        return Access(missing, absent, bool(absent) and not self._types(selectors))

    def _needs(self, policy: Policy) -> Iterator[tuple[Action, str, ResourceType]]:
        for each in selected_types(policy.scans, self._catalog):
            yield Action.SCAN, "list", each
        for rule in policy.plan_rules:
            if rule.scheduled:
                yield from self._needs_of(rule, Action.PLAN, ("list",))
        for rule in triggered_rules(policy, self._settings):
            if not rule.scheduled:
                yield from self._needs_of(rule, _TRIGGERED, ("get", "list", "watch"))

    def _needs_of(
        self, rule: PlanRule, action: Action, on_triggers: tuple[str, ...]
    ) -> Iterator[tuple[Action, str, ResourceType]]:
        on_targets = ("get", "list", *(rule.verbs if self._applies else ()))
        for kinds, verbs in ((rule.triggers, on_triggers), (rule.targets, on_targets)):
            yield from ((action, verb, each) for each in self._types(kinds) for verb in verbs)

    def _types(self, selectors: tuple[KindSelector, ...]) -> list[ResourceType]:
        return selected_types(lambda each: any(s.matches(each) for s in selectors), self._catalog)


def triggered_rules(policy: Policy, settings: Settings) -> list[PlanRule]:
    """Those that catch-ups run."""
    operations = (CREATE, UPDATE) if settings.refresh_seconds else ()
    return [rule for each in operations for rule in policy.trigger_rules(each)]


def needs_access(policy: Policy) -> bool:
    return bool(_selectors(policy))


def _selectors(policy: Policy) -> list[KindSelector]:
    scheduled = [rule for rule in policy.plan_rules if rule.scheduled]
    planned = [selector for rule in scheduled for selector in (*rule.triggers, *rule.targets)]
    return [*policy.validation.kinds, *planned]
