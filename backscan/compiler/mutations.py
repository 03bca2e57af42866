"""Finds the mutating rules of a policy of any kind."""

from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.compiled import Companions
from backscan.policies.mutation_rule import MutationRule
from backscan.policies.roles import CLASSIC_GROUP, NATIVE_GROUP, key_of


def compile_mutations(document: Json, companions: Companions) -> tuple[MutationRule, ...]:
    """Raises PolicyError. A policy that only validates costs no imports."""
    key = key_of(document)
    if key.group == CLASSIC_GROUP:
        if not any(
            rule["mutate"].mapping() for rule in Field(document)["spec"]["rules"].elements()
        ):
            return ()
        from backscan.engine.mutation.classic.rules import compile_classic

        return compile_classic(document, companions)
    if not key.only_mutates:
        return ()
    if key.group == NATIVE_GROUP:
        from backscan.engine.mutation.cel.native_policy import compile_native_policy

        return compile_native_policy(document, companions)
    from backscan.engine.mutation.cel.mutating_policy import compile_mutating_policy

    return compile_mutating_policy(document, companions)
