"""Finds the mutating, generating and cleanup rules of a policy of any kind."""

from collections.abc import Iterator

from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.compiled import Companions
from backscan.policies.plan_rule import PlanRule
from backscan.policies.roles import TTL_KIND, cleans_up, key_of
from backscan.policies.schedules import schedule_of


def compile_plan_rules(document: Json, companions: Companions) -> tuple[PlanRule, ...]:
    """Raises PolicyError. A policy that only validates costs no imports."""
    key = key_of(document)
    if cleans_up(key.kind):
        schedule_of(document)
    match key.kind.removeprefix("Namespaced").removeprefix("Cluster"):
        case "Policy":
            return tuple(_classic_rules(document, companions))
        case "MutatingAdmissionPolicy":
            from backscan.engine.mutation.cel.native_policy import compile_native_policy

            return compile_native_policy(document, companions)
        case "MutatingPolicy":
            from backscan.engine.mutation.cel.mutating_policy import compile_mutating_policy

            return compile_mutating_policy(document, companions)
        case "GeneratingPolicy":
            from backscan.engine.generation.generating_policy import compile_generating_policy

            return compile_generating_policy(document, companions)
        case "CleanupPolicy":
            from backscan.engine.cleanup.classic import compile_cleanup_policy

            return compile_cleanup_policy(document, companions)
        case "DeletingPolicy":
            from backscan.engine.cleanup.deleting_policy import compile_deleting_policy

            return compile_deleting_policy(document, companions)
        case kind if kind == TTL_KIND:
            from backscan.engine.cleanup.ttl_label import compile_ttl_policy

            return compile_ttl_policy(document)
    return ()


def _classic_rules(document: Json, companions: Companions) -> Iterator[PlanRule]:
    rules = Field(document)["spec"]["rules"].elements()
    if any(rule["mutate"].mapping() for rule in rules):
        from backscan.engine.mutation.classic import rules as mutation

        yield from mutation.compile_classic(document, companions)
    if any(rule["generate"].mapping() for rule in rules):
        from backscan.engine.generation import classic as generation

        yield from generation.compile_classic(document, companions)
