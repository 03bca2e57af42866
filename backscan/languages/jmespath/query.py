"""A compiled expression."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.jmespath.compiler import Compiler
from backscan.languages.jmespath.functions.signatures import AbsentArgument, FunctionError
from backscan.languages.jmespath.paths import AbsentKey, in_turn
from backscan.languages.jmespath.syntax import Node, parse
from backscan.values.json_text import valid_unicode

_SEQUENCES = ("chain", "pipe", "projection", "value_projection", "filter_projection")


class AbsentValueError(EvaluationError):
    """A value that an expression needs is absent or null. Nothing that is there was wrong."""


class UnknownKeyError(AbsentValueError):
    """A plain path names a key that its mapping lacks."""

    def __init__(self, key: str) -> None:
        super().__init__(key)
        self.key = key

    def __str__(self) -> str:
        return f'Unknown key "{self.key}" in path'


class Query:
    """`roots` are the top-level names read; `cautions` are errors that wait to be reached."""

    __slots__ = ("_budget", "_search", "cautions", "roots", "text")

    def __init__(self, text: str) -> None:
        tree = parse(text)
        compiler = Compiler(tree)
        self._search = compiler.compile(tree, strict=True)
        if any(node[:2] == ("function_expression", "base64_decode") for node in tree.walk()):
            self._search = in_turn([self._search, valid_unicode])
        self._budget = compiler.budget
        self.text = text
        self.cautions = tuple(dict.fromkeys(compiler.cautions))
        self.roots = frozenset(_roots(tree))

    def search(self, data: Any) -> Any:
        """The result may share parts with `data` and with other results: do not change it."""
        self._budget.spent = 0
        try:
            return self._search(data)
        except AbsentKey as absent:
            raise UnknownKeyError(absent.args[0]) from None
        except AbsentArgument as error:
            raise AbsentValueError(str(error)) from None
        except FunctionError as error:
            raise EvaluationError(str(error)) from None
        except RecursionError:
            raise EvaluationError("a value nests too deeply") from None


@lru_cache(maxsize=4096)
def compile_query(text: str) -> Query:
    """Raises `ExpressionSyntaxError`."""
    return Query(text)


def _roots(node: Node) -> Iterator[str]:
    if node.kind == "field":
        yield node.value
    elif node.kind in _SEQUENCES:
        steps = node.children if node.kind in ("chain", "pipe") else node.children[:1]
        yield from _roots(next((step for step in steps if step.kind != "current"), steps[0]))
    elif node.kind != "expref":
        for child in node.children:
            yield from _roots(child)
