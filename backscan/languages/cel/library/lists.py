"""The lists extension, and Kubernetes' library of the same name."""

from collections.abc import Iterable
from functools import partial, reduce
from itertools import pairwise
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.arithmetic import calculate
from backscan.languages.cel.comparison import ORDERED, RELATIONS, comparable, equal
from backscan.languages.cel.comprehensions import require_sortable
from backscan.languages.cel.frames import weight
from backscan.languages.cel.functions import Library
from backscan.languages.cel.library.sets import Members, pairing
from backscan.languages.cel.values import NUMBERS, Duration, kind_of, no_overload

library = Library()

library.method("reverse", list)(lambda values: list(reversed(values)))
library.function("lists.range", int, cost=lambda count: max(count, 0))(lambda n: list(range(n)))


@library.method("slice", list, int, int)
def _slice(values: list[Any], start: int, end: int) -> list[Any]:
    if start < 0 or end < 0:
        problem = "negative indexes not supported"
    elif start > end:
        problem = "start index must be less than or equal to end index"
    elif end > len(values):
        problem = f"list is length {len(values)}"
    else:
        return values[start:end]
    raise EvaluationError(f"cannot slice({start}, {end}), {problem}")


def _flattening(values: list[Any], levels: int = 1) -> int:
    if levels > 1:
        return weight(values)
    return sum(len(value) if kind_of(value) is list else 1 for value in values)


@library.method("flatten", list, cost=_flattening)
@library.method("flatten", list, int, cost=_flattening)
def _flatten(values: list[Any], levels: int = 1) -> list[Any]:
    if levels < 0:
        raise EvaluationError("level must be non-negative")
    flat = []
    for value in values:
        flat += _flatten(value, levels - 1) if levels and kind_of(value) is list else [value]
    return flat


@library.method("distinct", list, cost=lambda values: pairing(values, values))
def _distinct(values: list[Any]) -> list[Any]:
    seen, kept = Members(), []
    for value in values:
        if value not in seen:
            seen.add(value)
            kept.append(value)
    return kept


@library.method("sort", list, cost=weight)
def _sort(values: list[Any]) -> list[Any]:
    require_sortable(values)
    return sorted(values)


@library.method("sum", list)
def _sum(values: list[Any]) -> Any:
    if values and type(values[0]) not in (*NUMBERS, Duration):
        raise no_overload("sum", values)
    return reduce(partial(calculate, "+"), values) if values else 0


def _holds(sign: str, left: Any, right: Any) -> bool:
    """Kubernetes takes a pair of unlike kinds to be in no order, rather than in error."""
    if type(left) not in ORDERED or type(right) not in ORDERED:
        raise no_overload()
    is_alike = type(left) is type(right) or (type(left) in NUMBERS and type(right) in NUMBERS)
    return is_alike and RELATIONS[sign](*comparable(left, right))


@library.method("isSorted", list, cost=weight)
def _is_sorted(values: list[Any]) -> bool:
    return not any(_holds(">", left, right) for left, right in pairwise(values))


def _extreme(name: str, sign: str, values: list[Any]) -> Any:
    if not values:
        raise EvaluationError(f"{name} called on empty list")
    return reduce(lambda best, each: each if _holds(sign, each, best) else best, values, values[0])


library.method("min", list, cost=weight)(partial(_extreme, "min", "<"))
library.method("max", list, cost=weight)(partial(_extreme, "max", ">"))


def _find(values: list[Any], wanted: Any, order: Iterable[int]) -> int:
    return next((index for index in order if equal(wanted, values[index])), -1)


def _seeking(values: list[Any], wanted: Any) -> int:
    return len(values) * weight(wanted)


@library.method("indexOf", list, object, cost=_seeking)
def _first_index(values: list[Any], wanted: Any) -> int:
    return _find(values, wanted, range(len(values)))


@library.method("lastIndexOf", list, object, cost=_seeking)
def _last_index(values: list[Any], wanted: Any) -> int:
    return _find(values, wanted, reversed(range(len(values))))
