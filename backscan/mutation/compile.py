"""Finds the mutating rules of a policy of any kind."""

from backscan.mutation.rule import MutationRule
from backscan.objects import Json
from backscan.policies.compiled import Companions
from backscan.policies.fields import Field
from backscan.policies.roles import CLASSIC_GROUP, NATIVE_GROUP, key_of


def compile_mutations(document: Json, companions: Companions) -> tuple[MutationRule, ...]:
    """Raises PolicyError. A policy that only validates costs no imports."""
    key = key_of(document)
    if key.group == CLASSIC_GROUP:
        if not any(
            rule["mutate"].mapping() for rule in Field(document)["spec"]["rules"].elements()
        ):
            return ()
        from backscan.mutation.classic.rules import compile_classic

        return compile_classic(document, companions)
    if not key.only_mutates:
        return ()
    if key.group == NATIVE_GROUP:
        from backscan.mutation.cel.native_policy import compile_native_policy

        return compile_native_policy(document, companions)
    from backscan.mutation.cel.mutating_policy import compile_mutating_policy

    return compile_mutating_policy(document, companions)
