"""Turns a syntax tree into closures.

Kyverno fails on a missing key only where nothing above it forgives that, and most operators do.
So each node is compiled `strict` or not, and the forgiving kind never pays for an exception.
"""

import math
from itertools import groupby
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.jmespath import paths
from backscan.languages.jmespath.budget import Budget
from backscan.languages.jmespath.comparisons import (
    NUMBERS,
    comparison,
    comparison_with_constant,
    truthy,
)
from backscan.languages.jmespath.functions import FUNCTIONS
from backscan.languages.jmespath.functions.signatures import AbsentArgument, FunctionError
from backscan.languages.jmespath.paths import AbsentKey, Search
from backscan.languages.jmespath.syntax import Node

_MULTISELECTS = ("multi_select_list", "multi_select_dict")
_NULL_FOR_NULL = ("field", "index", "slice", "current", *_MULTISELECTS)
_HARMLESS_COPIES = 1000


class Compiler:
    def __init__(self, tree: Node) -> None:
        self.budget = Budget()
        self.cautions: list[str] = []
        # `[@, @] | [@, @] | ...` doubles a value at no cost until something reads it. Weighing
        # is slow, so it is kept for expressions with enough multiselects to matter.
        widths = (len(node.children) + 1 for node in tree.walk() if node.kind in _MULTISELECTS)
        self._weighs = math.prod(widths) > _HARMLESS_COPIES

    def compile(self, node: Node, *, strict: bool = False) -> Search:
        value, children = node.value, node.children
        match node.kind:
            case "field" | "index" | "slice":
                return self._chain((node,), strict)
            case "chain":
                return self._chain(children, strict)
            case "current":
                return lambda current: current
            case "literal":
                return lambda current: value
            case "pipe":
                return paths.in_turn([self.compile(child) for child in children])
            case "or":
                return _first_with_truth(True, [self.compile(child) for child in children])
            case "and":
                operands = [self.compile(child) for child in children[:-1]]
                operands.append(self.compile(children[-1], strict=strict))
                return _first_with_truth(False, operands)
            case "not_expression":
                operand = self.compile(children[0])
                return lambda current: not truthy(operand(current))
            case "comparator":
                left, right = children
                if right.kind == "literal":
                    return comparison_with_constant(value, self.compile(left), right.value)
                return comparison(value, self.compile(left), self.compile(right))
            case "multi_select_list" | "multi_select_dict":
                select = self._multiselect(node)
                return paths.in_turn([select, self.budget.weigh]) if self._weighs else select
            case "flatten":
                return self._flatten(self._source(children[0]))
            case "projection":
                return self._projection(self.compile(children[0]), children[1])
            case "value_projection":
                values = paths.in_turn([self._source(children[0]), _values])
                return self._projection(values, children[1])
            case "filter_projection":
                return self._projection(self._source(children[0]), children[1], children[2])
            case "function_expression":
                return self._call(value, children)
            case _:
                return self._failing("& can only begin an argument of a function")

    def _chain(self, nodes: tuple[Node, ...], strict: bool) -> Search:
        if not strict and any(node.kind not in _NULL_FOR_NULL for node in nodes[1:]):
            # A missing key ends the whole chain, so a function further on must not be called.
            return paths.null_if(AbsentKey, self._chain(nodes, strict=True))
        steps: list[Search] = []
        for kind, run in groupby(nodes, lambda node: node.kind):
            if kind == "field":
                fields = paths.strict_fields if strict else paths.lenient_fields
                steps.append(fields(tuple(node.value for node in run)))
            elif kind == "index":
                steps += (paths.index(node.value) for node in run)
            elif kind == "slice":
                steps += (_slice(node.value) for node in run)
            elif kind != "current":
                steps += (self.compile(node, strict=strict) for node in run)
        return paths.in_turn(steps)

    def _source(self, node: Node) -> Search:
        """Before `[]`, `[?...]` and `.*`, a function that lacks a value gives null."""
        search = self.compile(node)
        return paths.null_if(AbsentArgument, search) if _has_call(node) else search

    def _multiselect(self, node: Node) -> Search:
        if node.kind == "multi_select_list":
            parts = [self.compile(child) for child in node.children]
            return lambda value: None if value is None else [part(value) for part in parts]
        pairs = [(pair.value, self.compile(pair.children[0])) for pair in node.children]
        return lambda value: None if value is None else {key: part(value) for key, part in pairs}

    def _flatten(self, source: Search) -> Search:
        spend = self.budget.spend

        def search(value: Any) -> list[Any] | None:
            elements = source(value)
            if not isinstance(elements, list):
                return None
            flat: list[Any] = []
            for element in elements:
                if isinstance(element, list):
                    spend(len(element))
                    flat += element
                else:
                    flat.append(element)
            return flat

        return search

    def _projection(self, source: Search, each: Node, condition: Node | None = None) -> Search:
        spend = self.budget.spend
        project = None if each.kind == "current" else self.compile(each)
        keeps = self.compile(condition) if condition else None

        def search(value: Any) -> list[Any] | None:
            elements = source(value)
            if not isinstance(elements, list):
                return None
            spend(len(elements))
            kept = []
            for element in elements:
                if keeps is None or (truth := keeps(element)) or type(truth) in NUMBERS:
                    if project is not None:
                        element = project(element)
                    if element is not None:
                        kept.append(element)
            return kept

        return search

    def _call(self, name: str, nodes: tuple[Node, ...]) -> Search:
        arguments = [self._argument(node) for node in nodes]
        function = FUNCTIONS.get(name)
        if function is None:
            return self._failing(f"unknown function: {name}")
        if problem := function.arity_problem(len(arguments)):
            return self._failing(problem)
        defaulted = frozenset(at for at, node in enumerate(nodes) if _defaults_to_empty(node))
        return function.bind(arguments, self.budget, defaulted)

    def _argument(self, node: Node) -> Search:
        if node.kind != "expref":
            return self.compile(node)
        referenced, spend = self.compile(node.children[0]), self.budget.spend

        def metered(element: Any) -> Any:
            spend(1)
            return referenced(element)

        return lambda value: metered

    def _failing(self, problem: str) -> Search:
        self.cautions.append(problem)

        def fail(value: Any) -> None:
            raise EvaluationError(problem)

        return fail


def _first_with_truth(wanted: bool, operands: list[Search]) -> Search:
    *leading, last = operands

    def search(value: Any) -> Any:
        for operand in leading:
            result = operand(value)
            if (True if result else type(result) in NUMBERS) is wanted:
                return result
        return last(value)

    return search


def _values(value: Any) -> list[Any] | None:
    return list(value.values()) if isinstance(value, dict) else None


def _has_call(node: Node) -> bool:
    return any(part.kind == "function_expression" for part in node.walk())


def _defaults_to_empty(node: Node) -> bool:
    return node.kind == "or" and node.children[-1][:2] == ("literal", "")


def _slice(bounds: slice) -> Search:
    def search(value: Any) -> list[Any] | None:
        if not isinstance(value, list):
            return None
        if bounds.step == 0:
            raise FunctionError("the step of a slice cannot be 0")
        return value[bounds]

    return search
