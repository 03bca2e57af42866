"""A GeneratingPolicy's YAML templates, and the `(( expressions ))` in them."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from backscan.engine.cel.environment import CelVariables, Environment, Expression
from backscan.errors import EvaluationError, InputError
from backscan.fields import Field
from backscan.files.yaml_text import parse_yaml
from backscan.languages.cel.export import to_json
from backscan.languages.cel.printing import plain_text

_OPENING = re.compile(r"(?<!\\)\(\(")
# Parentheses count only outside CEL's strings.
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[()]""")

_Render = Callable[[CelVariables], Any]


class Template:
    def __init__(self, field: Field, environment: Environment) -> None:
        self._field, self._environment = field["value"], environment
        try:
            self.documents = parse_yaml(self._field.required().text())
        except InputError as error:
            raise self._field.error(error.problem, error.remedy) from None
        if not all(isinstance(each, dict) for each in self.documents):
            raise self._field.error("must hold Kubernetes objects", "separate them with ---")
        is_plain = field["interpolate"].choice("none", "cel") != "cel"
        self.render = (lambda _: self.documents) if is_plain else self._compile(self.documents)

    def _compile(self, value: Any) -> _Render:
        if isinstance(value, list):
            items = list(map(self._compile, value))
            return lambda scope: [item(scope) for item in items]
        if isinstance(value, dict):
            if any(_OPENING.search(key) for key in value):
                remedy = "make the whole mapping one expression"
                raise self._field.error("has an expression in a key", remedy)
            pairs = {key: self._compile(each) for key, each in value.items()}
            return lambda scope: {key: item(scope) for key, item in pairs.items()}
        if not isinstance(value, str):
            return lambda _: value
        parts = [part for part in self._parts(value) if part != ""]
        if len(parts) == 1 and isinstance(whole := parts[0], Expression):
            return lambda scope: to_json(whole.evaluate(scope))
        return lambda scope: "".join(
            part if isinstance(part, str) else _scalar(part, scope) for part in parts
        )

    def _parts(self, text: str) -> Iterator[str | Expression]:
        position = 0
        while opening := _OPENING.search(text, position):
            yield text[position : opening.start()].replace("\\((", "((")
            end = self._closing(text, opening.end())
            source = Field(text[opening.end() : end].strip(), self._field.path)
            yield self._environment.compile(source)
            position = end + len("))")
        yield text[position:].replace("\\((", "((")

    def _closing(self, text: str, start: int) -> int:
        depth = 0
        for token in _TOKEN.finditer(text, start):
            if not depth and text.startswith("))", token.start()):
                return token.start()
            depth += {"(": 1, ")": -1}.get(token[0], 0)
        raise self._field.error("has a (( that is never closed", "write \\(( for the text itself")


def _scalar(expression: Expression, scope: CelVariables) -> str:
    value = to_json(expression.evaluate(scope))
    if value is None or isinstance(value, dict | list):
        raise EvaluationError(
            f"(( {expression.program.text} )) is inside text, so must be a scalar"
        )
    return plain_text(value)
