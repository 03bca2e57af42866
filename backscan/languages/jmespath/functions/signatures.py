"""Declares functions, and checks the arguments of a call."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FunctionType, NoneType
from typing import Any, TypeVar

from backscan.languages.jmespath.budget import CHARACTERS_PER_ELEMENT, Budget
from backscan.languages.jmespath.paths import Search
from backscan.text import counted

Body = TypeVar("Body", bound=Callable[..., Any])

_TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    list: "array",
    dict: "object",
    NoneType: "null",
    FunctionType: "expression",
}
_ANY = "string|boolean|number|array|object|null"


class FunctionError(Exception):
    """A call failed. It never leaves a search."""


class AbsentArgument(FunctionError):
    """It failed for want of a value, which is forgiven in some places."""


def type_name(value: Any) -> str:
    return next(name for kind, name in _TYPE_NAMES.items() if isinstance(value, kind))


@dataclass(frozen=True, slots=True)
class Function:
    """A body reports bad input as `ValueError`, whose text must not quote the input."""

    name: str
    body: Callable[..., Any]
    parameters: tuple[str, ...]
    variadic: bool

    def arity_problem(self, given: int) -> str:
        wanted = len(self.parameters)
        # Kyverno ignores the arguments of a function that takes none.
        if given == wanted or not wanted or (self.variadic and given > wanted):
            return ""
        least = "at least " if self.variadic else ""
        return f"{self.name}() takes {least}{counted(wanted, 'argument')}, not {given}"

    def bind(self, arguments: list[Search], budget: Budget, defaulted: frozenset[int]) -> Search:
        """`defaulted` are the positions where, after `|| ''`, empty text stands for no value."""
        body, spend = self.body, budget.spend
        parameters = self.parameters + self.parameters[-1:] * len(arguments)
        checks = [
            (argument, _types(parameter), parameter)
            for argument, parameter in zip(arguments, parameters, strict=False)
        ]

        def failure(problem: str, given: Iterable[tuple[int, Any]]) -> FunctionError:
            is_absent = any(each is None or (at in defaulted and each == "") for at, each in given)
            return (AbsentArgument if is_absent else FunctionError)(f"{self.name}(): {problem}")

        def call(current: Any) -> Any:
            values: list[Any] = []
            for argument, types, parameter in checks:
                value = argument(current)
                if type(value) not in types and not (dict in types and isinstance(value, dict)):
                    raise failure(
                        f"argument {len(values) + 1} must be "
                        f"{parameter.replace('|', ' or ')}, not {type_name(value)}",
                        [(len(values), value)],
                    )
                values.append(value)
            try:
                result = body(*values)
            except (ValueError, OverflowError) as error:
                raise failure(str(error), enumerate(values)) from None
            if type(result) is str:
                spend(len(result) // CHARACTERS_PER_ELEMENT)
            elif type(result) in (list, dict):
                spend(len(result))
            return result

        return call


def _types(parameter: str) -> frozenset[type]:
    names = (_ANY if parameter == "any" else parameter).split("|")
    return frozenset(kind for kind, name in _TYPE_NAMES.items() if name in names)


class Library:
    """The functions of one module."""

    def __init__(self) -> None:
        self.functions: list[Function] = []

    def add(
        self, name: str, body: Callable[..., Any], *parameters: str, variadic: bool = False
    ) -> None:
        self.functions.append(Function(name, body, parameters, variadic))

    def define(self, *parameters: str, variadic: bool = False) -> Callable[[Body], Body]:
        """Adds a function under its own name, less any final underscore."""

        def register(body: Body) -> Body:
            self.add(body.__name__.removesuffix("_"), body, *parameters, variadic=variadic)
            return body

        return register
