"""What an admitted object sets off in the background: patches to others, generation, cleanup."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from backscan.engine.planning.guard import RuleGuard
from backscan.policies.cleanup_rule import UNMET, CleanupRule
from backscan.policies.compiled import Subject
from backscan.policies.generation_rule import Generated, GenerationRule
from backscan.policies.mutation_rule import Memo, MutationRule
from backscan.policies.plan_rule import PlanRule
from backscan.policies.policy import Policy
from backscan.policies.roles import key_of
from backscan.results import Outcome, Verdict
from backscan.suites.responses import Response
from backscan.text import counted


def works_in_background(rule: PlanRule) -> bool:
    return not (isinstance(rule, MutationRule) and rule.in_place)


def background_responses(policy: Policy, trigger: Subject) -> Iterator[Response]:
    """The trigger's cluster holds it. Nothing that is already generated, or held, matters here."""
    yield from _patched_targets(policy, trigger)
    has_generated = False
    for rule in policy.plan_rules:
        if not any(kinds.matches(trigger.type) for kinds in rule.triggers):
            continue
        if isinstance(rule, CleanupRule):
            yield from _deletion(RuleGuard(policy, rule, trigger.lookups), trigger)
        elif isinstance(rule, GenerationRule) and not (rule.exclusive and has_generated):
            for response in _generation(RuleGuard(policy, rule, trigger.lookups), trigger):
                has_generated |= response.verdict.outcome is not Outcome.SKIP
                yield response


def _patched_targets(policy: Policy, trigger: Subject) -> Iterator[Response]:
    def only_the_trigger(selects: Callable[[Subject], bool], subject: Subject) -> bool:
        return subject.ref == trigger.ref and selects(subject)

    rules = tuple(
        replace(rule, selects=partial(only_the_trigger, rule.selects))
        for rule in policy.plan_rules
        if isinstance(rule, MutationRule) and not rule.in_place
    )
    if not rules:
        return
    from backscan.engine.planner import plan_changes

    plan = plan_changes([replace(policy, plan_rules=rules)], trigger.lookups, retrofit=True)
    changes = {each.resource: each for each in plan.changes}
    key = key_of(policy.document)
    answered = {each.verdict.rule for each in plan.results if each.resource == trigger.ref}
    for _, verdict, ref in plan.results:
        change = changes.get(ref)
        patched, sensitive = (change.after, change.sensitive) if change else (None, False)
        yield Response(key, ref, verdict, "Mutation", patched, (), sensitive)
        # A suite may name the trigger, which then answers for its targets.
        if verdict.rule not in answered:
            yield Response(key, trigger.ref, verdict, "Mutation", sensitive=sensitive)


def _generation(guard: RuleGuard[GenerationRule], trigger: Subject) -> Iterator[Response]:
    rule, memo = guard.rule, Memo()
    if (selected := guard.selects(trigger)) is False:
        return
    outcome = (
        selected
        if isinstance(selected, Verdict)
        else guard.guarded(lambda: rule.gate(trigger, memo) or rule.generate(trigger, memo))
    )
    response = partial(Response, key_of(guard.policy.document), trigger.ref, rule_type="Generation")
    if not isinstance(outcome, Generated):
        yield response(outcome)
    elif outcome.problems:
        yield response(guard.error("; ".join(outcome.problems)))
    else:
        made = tuple(each.resource for each in outcome.downstreams)
        message = f"generated {counted(len(made), 'object')}"
        yield response(Verdict(rule.name, Outcome.PASS, message), generated=made)


def _deletion(guard: RuleGuard[CleanupRule], target: Subject) -> Iterator[Response]:
    if (selected := guard.selects(target)) is False:
        return
    decide = partial(guard.rule.decide, target)
    outcome = selected if isinstance(selected, Verdict) else guard.guarded(decide)
    if not isinstance(outcome, Verdict):
        outcome = Verdict(guard.rule.name, Outcome.PASS, "it would be deleted")
    elif outcome.message == UNMET:
        # The Kyverno CLI's word for an object that the conditions spare.
        outcome = outcome._replace(outcome=Outcome.FAIL)
    yield Response(key_of(guard.policy.document), target.ref, outcome, "Deletion")
