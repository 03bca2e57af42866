"""The choice between the two kinds of validating policy that are written in CEL."""

from backscan.engine.cel.native_policy import compile_native_policy
from backscan.engine.cel.validating_policy import compile_validating_policy
from backscan.objects import Json, group_of
from backscan.policies.compiled import Companions, Validation
from backscan.policies.roles import NATIVE_GROUP


def compile_validation(
    document: Json, companions: Companions, *, all_rules: bool = False
) -> Validation:
    if group_of(document) == NATIVE_GROUP:
        return compile_native_policy(document, companions)
    return compile_validating_policy(document, companions, all_rules=all_rules)
