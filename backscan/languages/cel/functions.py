"""How a library declares its functions, and how a call finds the overload for its arguments."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from backscan.errors import EvaluationError
from backscan.languages.cel.frames import Code, Frame, breadth, spend
from backscan.languages.cel.values import kind_of, no_overload

# A class, a choice of classes, or `object` for any value.
Parameter: TypeAlias = type | tuple[type, ...]
Cost: TypeAlias = Callable[..., int]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def linear(*arguments: Any) -> int:
    return 1 + sum(map(breadth, arguments))


def succeeds(parse: Callable[..., Any], *arguments: Any) -> bool:
    try:
        parse(*arguments)
    except EvaluationError:
        return False
    return True


class Signature(NamedTuple):
    """A method's receiver counts as its first argument."""

    name: str
    is_method: bool
    arity: int


class Overload(NamedTuple):
    parameters: tuple[Parameter, ...]
    compute: Callable[..., Any]
    # Paid before the call, so it must cover the result too. None where the time is constant.
    cost: Cost | None

    def accepts(self, arguments: Sequence[Any]) -> bool:
        return all(
            wanted is object or kind in (wanted if isinstance(wanted, tuple) else (wanted,))
            for wanted, kind in zip(self.parameters, map(kind_of, arguments), strict=True)
        )


class Library:
    """Functions that are offered together. The declaring methods work as decorators."""

    def __init__(self, *parts: "Library") -> None:
        self.overloads: dict[Signature, list[Overload]] = {}
        for part in parts:
            for signature, overloads in part.overloads.items():
                self.overloads.setdefault(signature, []).extend(overloads)

    def function(
        self, name: str, *parameters: Parameter, cost: Cost | None = linear
    ) -> Callable[[_Function], _Function]:
        return self._declare(Signature(name, False, len(parameters)), parameters, cost)

    def method(
        self, name: str, *parameters: Parameter, cost: Cost | None = linear
    ) -> Callable[[_Function], _Function]:
        return self._declare(Signature(name, True, len(parameters)), parameters, cost)

    def comparisons(self, kind: type) -> None:
        """The three methods by which Kubernetes' libraries order a type."""
        self.method("isLessThan", kind, kind, cost=None)(operator.lt)
        self.method("isGreaterThan", kind, kind, cost=None)(operator.gt)
        self.method("compareTo", kind, kind)(lambda left, right: (left > right) - (left < right))

    def parser(self, name: str, test: str) -> Callable[[_Function], _Function]:
        """Declares a function that reads a string, and its twin that says whether it could."""

        def declare(parse: _Function) -> _Function:
            self.function(test, str)(partial(succeeds, parse))
            return self.function(name, str)(parse)

        return declare

    def _declare(
        self, signature: Signature, parameters: tuple[Parameter, ...], cost: Cost | None
    ) -> Callable[[_Function], _Function]:
        def declare(compute: _Function) -> _Function:
            self.overloads.setdefault(signature, []).append(Overload(parameters, compute, cost))
            return compute

        return declare


def call(name: str, overloads: Sequence[Overload], arguments: Sequence[Code]) -> Code:
    # Threads may race to fill this, but they can only store the same answer.
    chosen: dict[object, Overload] = {}

    def choose(classes: object, *values: Any) -> Overload:
        for overload in overloads:
            if overload.accepts(values):
                chosen[classes] = overload
                return overload
        raise no_overload(name, *values)

    def with_one(frame: Frame) -> Any:
        value = first(frame)
        _, compute, cost = chosen.get(type(value)) or choose(type(value), value)
        if cost:
            spend(frame, cost(value))
        return compute(value)

    def with_two(frame: Frame) -> Any:
        left, right = first(frame), last(frame)
        classes = type(left), type(right)
        _, compute, cost = chosen.get(classes) or choose(classes, left, right)
        if cost:
            spend(frame, cost(left, right))
        return compute(left, right)

    def with_any(frame: Frame) -> Any:
        values = [argument(frame) for argument in arguments]
        classes = tuple(map(type, values))
        _, compute, cost = chosen.get(classes) or choose(classes, *values)
        if cost:
            spend(frame, cost(*values))
        return compute(*values)

    if len(arguments) not in (1, 2):
        return with_any
    first, last = arguments[0], arguments[-1]
    return with_one if len(arguments) == 1 else with_two
