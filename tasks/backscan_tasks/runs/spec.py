"""What a run is to do, as data. Who started it selects nothing."""

import msgspec
from msgspec import Struct

from backscan.changes.holds import Hold
from backscan.objects import Ref
from backscan.policies.plan_rule import PlanRule
from backscan.policies.policy import Policy
from backscan.values.images import DEFAULT_REGISTRY
from backscan_models.tables import Action, Run


class Approval(Struct, frozen=True):
    """The terms on which a person applies a plan. Without one, the settings give them."""

    max_changes: int | None = None
    canary: int = 0
    canary_seconds: float = 0
    allowed: frozenset[Hold] = frozenset()


class RunSpec(Struct, frozen=True, omit_defaults=True):
    """With its jobs, which name the policies."""

    action: Action
    namespace: str = ""
    # Its listings come with it, and name the objects that have changed.
    catches_up: bool = False
    # The namespaces whose labels have changed.
    relabelled: tuple[str, ...] = ()
    # Of one that plans: the objects that set its rules off, and whether by CREATE or UPDATE.
    triggers: tuple[Ref, ...] = ()
    operation: str = ""
    # How many more runs may take these triggers, if this one falls short and plans nothing.
    retries: int = 0
    # Of the policy store as it then was.
    policy_stamp: str = ""
    # The plan to apply or undo.
    plan: int | None = None
    approval: Approval | None = None

    # Which rules run, and how.
    all_rules: bool = False
    retrofit: bool = False
    scheduled_only: bool = False
    default_registry: str = DEFAULT_REGISTRY
    # Health is checked for every custom kind, not only those that checks name.
    custom_kinds: bool = False

    # The cluster is reached as the settings say. So the policies' permissions are reviewed, the
    # plan follows on from earlier ones, and the setting `remediation` holds.
    is_configured: bool = False
    # Otherwise, how to reach it again for a plan.
    kubeconfig: str = ""
    context: str = ""

    @classmethod
    def of(cls, run: Run) -> "RunSpec":
        columns = {"action": run.action, "namespace": run.namespace, "plan": run.plan_id}
        return msgspec.convert(run.options | columns | {"catches_up": run.catches_up}, cls)

    def to_run(self) -> Run:
        options = msgspec.json.decode(msgspec.json.encode(self))
        names = ("action", "namespace", "catches_up")
        columns = {name: options.pop(name) for name in names if name in options}
        return Run(**columns, plan_id=options.pop("plan", None), options=options)

    def rules_of(self, policy: Policy) -> tuple[PlanRule, ...]:
        return policy.trigger_rules(self.operation) if self.operation else policy.plan_rules

    def plans(self, rule: PlanRule) -> bool:
        return rule.runs(retrofit=self.retrofit, scheduled_only=self.scheduled_only)
