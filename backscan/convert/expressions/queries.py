"""JMESPath as CEL. As in the classic engine, only a plain path errs on a missing key."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions import field_types as types, lists
from backscan.convert.expressions.field_types import NUMBERS, Sort
from backscan.convert.expressions.functions import called
from backscan.convert.expressions.syntax import (
    FALSE,
    TRUE,
    Cel,
    all_of,
    any_of,
    choice,
    dyn,
    function,
    in_turn,
    literal,
    map_of,
    negated,
    or_else,
    relation,
)
from backscan.convert.expressions.values import (
    NULL,
    Value,
    assumed,
    constant,
    defaulted,
    element_at,
    member,
    not_null,
    settled,
    tested,
    text_of,
    truth,
    whole,
)
from backscan.errors import ExpressionSyntaxError
from backscan.languages.jmespath.comparisons import truthy
from backscan.languages.jmespath.query import compile_query
from backscan.languages.jmespath.syntax import Node, parse
from backscan.values.equality import json_equal
from backscan.values.json_text import write_json

# Stands in a query for a variable that is nested in it.
PLACEHOLDER = re.compile(r"__variable(\d+)__")
_ORDERS = {"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}


def searched(text: str, data: Value, nested: Sequence[Value] = (), *, strict: bool = True) -> Value:
    try:
        tree = parse(text)
    except ExpressionSyntaxError as error:
        raise DeclinedError(f"the expression {error}") from None
    if cautions := compile_query(text).cautions:
        raise DeclinedError(cautions[0])
    return _Search(nested).value(tree, data, strict)


def pieces_of(text: str, nested: Sequence[Value]) -> list[str | Value]:
    """Text and the variables in it, with those that are constant written out."""
    pieces: list[str | Value] = []
    for index, part in enumerate(PLACEHOLDER.split(text)):
        piece = nested[int(part)] if index % 2 else part
        if isinstance(piece, Value) and piece.is_constant:
            known = piece.otherwise
            piece = known if isinstance(known, str) else write_json(known)
        if isinstance(piece, str) and pieces and isinstance(pieces[-1], str):
            pieces[-1] += piece
        elif piece != "":
            pieces.append(piece)
    return pieces


class _Search:
    def __init__(self, nested: Sequence[Value]) -> None:
        self._nested = nested

    def value(self, node: Node, current: Value, strict: bool = False) -> Value:
        children = node.children

        def step(child: Node) -> Callable[[Value], Value]:
            return lambda element: self.value(child, element)

        match node.kind:
            case "current":
                return current
            case "literal":
                return self._literal(node)
            case "field":
                return member(current, text_of(pieces_of(node.value, self._nested)), strict)
            case "index":
                return element_at(current, node.value)
            case "chain":
                return self._chain(children, current, strict)
            case "pipe":
                return reduce(lambda value, child: self.value(child, value), children, current)
            case "or":
                return reduce(_or, [self.value(child, current) for child in children])
            case "and":
                operands = [self.value(child, current) for child in children[:-1]]
                return reduce(_and, [*operands, self.value(children[-1], current, strict)])
            case "not_expression":
                operand = self.value(children[0], current)
                return _flag(negated(truth(operand)), operand.needs)
            case "comparator":
                left, right = (self.value(child, current) for child in children)
                return _compared(left, node.value, right)
            case "multi_select_list" | "multi_select_dict":
                return self._selection(node, current)
            case "flatten":
                return lists.flattened(lists.forgiven(self.value(children[0], current)))
            case "projection":
                return lists.projected(self.value(children[0], current), step(children[1]))
            case "value_projection":
                source = lists.values_of(lists.forgiven(self.value(children[0], current)))
                return lists.projected(source, step(children[1]))
            case "filter_projection":
                source = lists.forgiven(self.value(children[0], current))
                return lists.projected(source, step(children[1]), step(children[2]))
            case "function_expression":
                return called(node.value, [self.value(child, current) for child in children])
        raise DeclinedError("slices and expression references (&) are not converted")

    def _literal(self, node: Node) -> Value:
        if isinstance(node.value, str):
            return text_of(pieces_of(node.value, self._nested))
        # This is how a variable that is the whole of a JSON literal arrives.
        only = re.fullmatch(rf"\['{PLACEHOLDER.pattern}'\]", str(node.value))
        if only and (nested := self._nested[int(only[1])]).sort in (Sort.MAP, Sort.LIST, *NUMBERS):
            return nested
        if PLACEHOLDER.search(str(node.value)):
            raise DeclinedError("a variable is part of a JSON literal")
        return constant(node.value)

    def _chain(self, nodes: tuple[Node, ...], current: Value, strict: bool) -> Value:
        for index, node in enumerate(nodes):
            is_call = node.kind == "function_expression"
            if is_call and index and current.present != TRUE and current.otherwise is None:
                # A missing key ends the chain before the function is called.
                if current.is_constant:
                    return NULL
                rest = settled(self._chain(nodes[index:], current.there(), strict))
                return _only_where(not_null(current), rest)
            current = self.value(node, current, strict)
        return current

    def _selection(self, node: Node, current: Value) -> Value:
        if current == NULL:
            return NULL
        current = settled(current)
        there = current.there()
        if node.kind == "multi_select_list":
            selected = lists.written_list([self.value(child, there) for child in node.children])
        else:
            fields = {each.value: self.value(each.children[0], there) for each in node.children}
            entries = [(literal(key), whole(each)) for key, each in fields.items()]
            if any(each.present not in (TRUE, FALSE) for each in fields.values()):
                raise DeclinedError("a mapping is built from fields that may be absent")
            selected = Value(map_of(entries, is_mixed=True), types.Type(Sort.MAP))
        return selected if current.present == TRUE else replace(selected, present=current.present)


def _only_where(present: Cel, value: Value) -> Value:
    walk = value.walk
    return replace(
        value,
        present=all_of(present, value.present),
        needs=any_of(negated(present), value.needs),
        optional=None,
        total=None,
        walk=walk and (lambda test: any_of(negated(present), walk(test))),
    )


def _flag(test: Cel, needs: Cel) -> Value:
    if test in (TRUE, FALSE):
        return constant(test == TRUE)
    return Value(test, types.FLAG, needs=needs)


def _or(first: Value, second: Value) -> Value:
    if first.is_constant:
        return first if truthy(first.otherwise) else second
    if second.is_constant:
        return defaulted(first, second.otherwise)
    holds = truth(first)
    needs = all_of(first.needs, any_of(holds, second.needs))
    if first.sort is second.sort is Sort.FLAG and second.present == TRUE:
        return _flag(or_else(holds, second.cel), needs)
    if second.errs and not first.errs and second.cel.text.startswith("variables."):
        raise DeclinedError("a context entry that can fail stands after ||")
    found = types.common_type([first.type, second.type])
    kept = whole(first) if truthy(first.otherwise) else first.cel
    sides = (dyn(kept), dyn(second.cel)) if found.sort is Sort.UNKNOWN else (kept, second.cel)
    present = any_of(holds, second.present)
    return Value(choice(holds, *sides), found, present, second.otherwise, needs=needs)


def _and(first: Value, second: Value) -> Value:
    if first.is_constant:
        return second if truthy(first.otherwise) else first
    holds = truth(first)
    needs = all_of(first.needs, any_of(negated(holds), second.needs))
    if first.sort is second.sort is Sort.FLAG and first.present == second.present == TRUE:
        return _flag(in_turn(holds, second.cel), needs)
    if first.sort is second.sort is Sort.FLAG and first.otherwise is second.otherwise is None:
        present = all_of(first.present, any_of(negated(first.cel), second.present))
        return Value(in_turn(first.cel, second.cel), types.FLAG, present, needs=needs)
    raise DeclinedError("&& joins values that are not both true or false")


def _compared(left: Value, name: str, right: Value) -> Value:
    needs = all_of(left.needs, right.needs)
    if name in _ORDERS:
        sides = [settled(assumed(each, types.NUMBER)) for each in (left, right)]
        if any(each.sort not in NUMBERS for each in sides):
            return NULL
        present = all_of(*(each.present for each in sides))
        test = relation(sides[0].cel, _ORDERS[name], sides[1].cel)
        return Value(test, types.FLAG, present, needs=needs)
    test = equality(left, right)
    return _flag(test if name == "eq" else negated(test), needs)


def equality(left: Value, right: Value) -> Cel:
    """Equality of JSON values."""
    if left.is_constant:
        left, right = right, left
    if not right.is_constant:
        is_alike = left.sort is right.sort and left.present == right.present == TRUE
        return relation(whole(left) if is_alike else dyn(whole(left)), "==", whole(right))
    wanted, if_absent = right.otherwise, json_equal(left.otherwise, right.otherwise)
    is_unknown = left.sort is Sort.UNKNOWN
    if wanted is None:
        return negated(not_null(left)) if if_absent else FALSE
    left = assumed(replace(left, name=left.name or "item"), right.type) if is_unknown else left

    def test(cel: Cel) -> Cel:
        if left.sort is right.sort is Sort.FLAG and not left.name:
            return cel if wanted else negated(cel)
        if left.sort is Sort.NUMBER and right.sort is Sort.WHOLE:
            return relation(function("double", cel), "==", literal(float(wanted)))
        is_alike = left.sort is right.sort and left.sort not in (Sort.LIST, Sort.MAP)
        return relation(cel if is_alike or left.name else dyn(cel), "==", right.cel)

    return tested(left, test, if_absent)
