"""Picks the closure for an operator, a faster one where an operand is a constant."""

from typing import TYPE_CHECKING

from backscan.languages.cel import arithmetic, comparison, logic
from backscan.languages.cel.frames import Code
from backscan.languages.cel.literals import known_value
from backscan.languages.cel.nodes import Call
from backscan.languages.cel.values import ABSENT

if TYPE_CHECKING:
    from backscan.languages.cel.compiler import Compiler


def compile_operator(compiler: "Compiler", node: Call) -> Code | None:
    sign = node.name
    if node.target is not None or (sign.isidentifier() and sign != "in"):
        return None
    operands = list(map(compiler.compile, node.arguments))
    if sign in ("&&", "||"):
        return logic.junction(operands, deciding=sign == "||")
    if sign == "?:":
        return logic.choice(*operands)
    if len(operands) == 1:
        return logic.negation(*operands) if sign == "!" else arithmetic.negative(*operands)
    left, right = operands
    known = known_value(node.arguments[1])
    if sign in ("==", "!="):
        if known is ABSENT:
            return comparison.equality(left, right, expected=sign == "==")
        return comparison.equality_to_constant(left, known, expected=sign == "==")
    if sign == "in":
        if isinstance(known, list) and all(type(each) is str for each in known):
            return comparison.membership_of_strings(left, frozenset(known))
        return comparison.membership(left, right)
    if sign in comparison.RELATIONS:
        return comparison.relation(sign, left, right)
    return arithmetic.binary(sign, left, right)
