"""Truth and the six comparisons."""

import operator
from typing import Any

from backscan.languages.jmespath.paths import Search
from backscan.values.equality import json_equal

NUMBERS = (int, float)
_ORDERS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def truthy(value: Any) -> bool:
    """As in Python, except that zero is true."""
    return bool(value) or type(value) in NUMBERS


def comparison(name: str, left: Search, right: Search) -> Search:
    if name == "eq":
        return lambda value: json_equal(left(value), right(value))
    if name == "ne":
        return lambda value: not json_equal(left(value), right(value))
    holds = _ORDERS[name]

    def search(value: Any) -> bool | None:
        first, second = left(value), right(value)
        return holds(first, second) if type(first) in NUMBERS and type(second) in NUMBERS else None

    return search


def comparison_with_constant(name: str, left: Search, constant: Any) -> Search:
    if name in ("eq", "ne"):
        if isinstance(constant, str):
            if name == "eq":
                return lambda value: left(value) == constant
            return lambda value: left(value) != constant
        if constant is None or isinstance(constant, bool):
            wanted = name == "eq"
            return lambda value: (left(value) is constant) is wanted
    return comparison(name, left, lambda value: constant)
