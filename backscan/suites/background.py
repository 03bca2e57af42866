"""What an admitted object sets off in the planner."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from backscan.lookups.lookups import Lookups
from backscan.objects import Ref
from backscan.policies.compiled import Subject
from backscan.policies.policy import Policy
from backscan.policies.roles import key_of
from backscan.suites.responses import Response


def background_responses(
    policy: Policy, trigger: Ref, make_lookups: Callable[[], Lookups]
) -> Iterator[Response]:
    """The look-ups' cluster holds the trigger."""
    rules = tuple(
        replace(rule, selects=_only(trigger, rule.selects))
        for rule in policy.mutation_rules
        if not rule.in_place
    )
    if not rules:
        return
    from backscan.engine.planner import plan_changes

    plan = plan_changes([replace(policy, plan_rules=rules)], make_lookups(), retrofit=True)
    changes = {each.resource: each for each in plan.changes}
    key = key_of(policy.document)
    for result in plan.results:
        change = changes.get(result.resource)
        patched, sensitive = (change.after, change.sensitive) if change else (None, False)
        yield Response(key, result.resource, result.verdict, "Mutation", patched, (), sensitive)


def _only(trigger: Ref, selects: Callable[[Subject], bool]) -> Callable[[Subject], bool]:
    return lambda subject: subject.ref == trigger and selects(subject)
