"""A compiled expression, and named expressions that are evaluated when first read."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from backscan.errors import EvaluationError, ExpressionSyntaxError
from backscan.languages.cel.compiler import Compiler
from backscan.languages.cel.dialects import Dialect, environment_of
from backscan.languages.cel.frames import FIRST_LOCAL, Code, CostLimitError
from backscan.languages.cel.nodes import Node
from backscan.languages.cel.parser import parse
from backscan.limits import EVALUATION_STEPS


class TooCostlyError(EvaluationError):
    """An evaluation was stopped at the cost limit."""


class Program:
    """Keeps nothing between evaluations, so threads may share it.

    `cautions` says what is sure to fail if it is reached, such as an unknown name.
    """

    __slots__ = ("_blank_frame", "_code", "cautions", "text")

    def __init__(self, text: str, code: Code, frame_size: int, cautions: tuple[str, ...]) -> None:
        self.text = text
        self.cautions = cautions
        self._code = code
        self._blank_frame = (EVALUATION_STEPS, *[None] * (frame_size - FIRST_LOCAL))

    def evaluate(self, bindings: Mapping[str, Any]) -> Any:
        """The result may share parts with the bindings or the program: `to_json` copies it."""
        try:
            return self._code([bindings, *self._blank_frame])
        except CostLimitError:
            raise TooCostlyError("operation cancelled: actual cost limit exceeded") from None
        except RecursionError:
            raise EvaluationError("values or variables are nested too deeply") from None
        except OverflowError:
            raise EvaluationError("integer overflow") from None
        except UnicodeEncodeError:
            raise EvaluationError("a string is not valid Unicode") from None


def compile_expression(
    text: str, *, dialect: Dialect = Dialect.KYVERNO, variables: Collection[str] | None = None
) -> Program:
    """`variables` are the names that will be bound, besides those of `lookup_bindings`.

    Without them, any name is looked for in the bindings and none draws a caution.
    """
    try:
        return _program(text, parse(text), Compiler(environment_of(dialect), variables))
    except RecursionError:
        raise ExpressionSyntaxError("the expression is nested too deeply") from None


def compile_tree(tree: Node) -> Program:
    """For a part of an expression that has compiled in Kyverno's dialect."""
    return _program("", tree, Compiler(environment_of(Dialect.KYVERNO), None))


def _program(text: str, tree: Node, compiler: Compiler) -> Program:
    code = compiler.compile(tree)
    return Program(text, code, compiler.frame_size, tuple(dict.fromkeys(compiler.cautions)))


class LazyFields(Mapping[str, Any]):
    """The value of `variables`: each program runs at most once, and only if it is read.

    The fields can read each other once this is put into the same bindings:
    `bindings["variables"] = LazyFields(programs, bindings)`.
    """

    __slots__ = ("_bindings", "_failures", "_programs", "_values")

    def __init__(self, programs: Mapping[str, Program], bindings: Mapping[str, Any]) -> None:
        self._programs = programs
        self._bindings = bindings
        self._values: dict[str, Any] = {}
        # None from the moment that a field starts to be computed.
        self._failures: dict[str, EvaluationError | None] = {}

    def __getitem__(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        if name in self._failures:
            failure = self._failures[name] or EvaluationError(f"variable {name!r} refers to itself")
            raise failure.with_traceback(None)
        program = self._programs[name]
        self._failures[name] = None
        try:
            value = self._values[name] = program.evaluate(self._bindings)
        except EvaluationError as error:
            self._failures[name] = error
            raise
        except BaseException:
            del self._failures[name]
            raise
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._programs)

    def __len__(self) -> int:
        return len(self._programs)
