"""Finds the mutating rules of a policy of any kind."""

from backscan.mutation.rule import MutationRule
from backscan.objects import Json
from backscan.policies.compiled import Companions


def compile_mutations(document: Json, companions: Companions) -> tuple[MutationRule, ...]:
    return ()
