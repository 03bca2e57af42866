"""`{{ variables }}` anywhere in a value, keys included, compiled once into a template."""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from backscan.engine.classic.anchors import split_anchor
from backscan.engine.classic.misses import KeyOrIndex
from backscan.engine.classic.references import resolve_references
from backscan.engine.classic.scope import Scope
from backscan.errors import EvaluationError, ExpressionSyntaxError, UnsupportedError
from backscan.fields import Field
from backscan.languages.jmespath.query import AbsentValueError, compile_query
from backscan.limits import OBJECT_BYTES
from backscan.policies.admission import current_operation, current_request
from backscan.values.json_text import write_json

if TYPE_CHECKING:
    from backscan.languages.jmespath.query import Query

VARIABLE = re.compile(r"(?<!\\)\{\{((?:\{[^{}]*+\}|[^{}])*+)\}\}")
# A variable's value is searched for variables in turn, so an object could make that endless.
_MOST_SUBSTITUTIONS = 5_000
_THE_OPERATION = re.compile(r"request\.operation(?:\s*\|\|\s*'\w*')?")

Render = Callable[[Scope], Any]
_Steps = tuple[KeyOrIndex, ...]


class Template(NamedTuple):
    """`render` raises EvaluationError. Its result shares parts with the policy and the scope."""

    render: Render
    # It has no variables, so `value` is what it always renders to.
    constant: bool = False
    value: Any = None


def compile_template(field: Field) -> Template:
    """`{{@}}` means the value at the same place in `target`, or else in `request.object`."""
    return _compile(field, (), field.value)


def substitute(value: Any, scope: Scope) -> Any:
    """For a value that is rendered once, or whose bad syntax must not stop a policy loading."""
    if isinstance(value, dict):
        return {substitute(key, scope): substitute(each, scope) for key, each in value.items()}
    if isinstance(value, list):
        return [substitute(each, scope) for each in value]
    if not isinstance(value, str) or ("{{" not in value and "$(" not in value):
        return value
    return _expand(resolve_references(value, "", value), (), scope)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else write_json(value)


def expression_of(variable: re.Match[str]) -> str:
    return variable[1].strip().removeprefix("-").strip()


@lru_cache(maxsize=4096)
def query_of(expression: str) -> "Query":
    """For an expression that is only known while a rule runs."""
    try:
        return compile_query(expression)
    except ExpressionSyntaxError as error:
        raise EvaluationError(f"incorrect query {expression}: {error}") from None


def _constant(value: Any) -> Template:
    return Template(lambda _: value, True, value)


def _compile(field: Field, steps: _Steps, document: Any) -> Template:
    if isinstance(field.value, str):
        return _compile_text(field, steps, document)
    if isinstance(field.value, list):
        items = [_compile(each, (*steps, at), document) for at, each in enumerate(field.elements())]
        if all(item.constant for item in items):
            return _constant([item.value for item in items])
        return Template(lambda scope: [item.render(scope) for item in items])
    if not isinstance(field.value, dict):
        return _constant(field.value)
    pairs = [
        (
            _compile_text(Field(key, field[key].path), steps, document),
            _compile(field[key], (*steps, key), document),
        )
        for key in field.value
    ]
    if all(key.constant and item.constant for key, item in pairs):
        return _constant({key.value: item.value for key, item in pairs})
    return Template(
        lambda scope: {_as_key(key.render(scope)): item.render(scope) for key, item in pairs}
    )


def _as_key(value: Any) -> str:
    if not isinstance(value, str):
        raise EvaluationError("a variable in a key must give a string")
    return value


def _compile_text(field: Field, steps: _Steps, document: Any) -> Template:
    try:
        text = resolve_references(field.value, _pointer(steps), document)
    except EvaluationError as error:
        return _failing(str(error))
    expressions = [expression_of(variable) for variable in VARIABLE.finditer(text)]
    queries = [Field(each, field.path).compiled(compile_query) for each in expressions]
    if not queries:
        return _constant(text.replace("\\{{", "{{"))
    if not VARIABLE.fullmatch(text) or expressions == ["@"]:
        return Template(lambda scope: _expand(text, steps, scope))
    if _THE_OPERATION.fullmatch(expressions[0]) and not current_request():
        return _constant(current_operation())
    expression, query = expressions[0], queries[0]

    def render(scope: Scope) -> Any:
        try:
            return scope.search(query)
        except EvaluationError as error:
            raise _unresolved(expression, steps, error) from None

    return Template(render)


def _failing(problem: str) -> Template:
    def render(_: Scope) -> Any:
        raise EvaluationError(problem)

    return Template(render)


def _expand(text: str, steps: _Steps, scope: Scope) -> Any:
    """Innermost variables first. Text that is one variable keeps the type of its value."""
    substitutions = size = 0

    def replacement(variable: re.Match[str]) -> str:
        nonlocal substitutions, size
        value = as_text(_value_of(variable, steps, scope))
        substitutions, size = substitutions + 1, size + len(value)
        if substitutions > _MOST_SUBSTITUTIONS or size > OBJECT_BYTES:
            raise EvaluationError("variables expand without end")
        is_shallow = variable[1].lstrip().startswith("-")
        return value.replace("{{", "\\{{") if is_shallow else value

    while variable := VARIABLE.search(text):
        if variable[0] == text:
            return _value_of(variable, steps, scope)
        text = VARIABLE.sub(replacement, text)
    return text.replace("\\{{", "{{")


def _value_of(variable: re.Match[str], steps: _Steps, scope: Scope) -> Any:
    expression = expression_of(variable)
    if expression == "@":
        root = "request.object" if scope.find("target") is None else "target"
        expression = root + "".join(
            f"[{step}]" if isinstance(step, int) else f".{json.dumps(split_anchor(step)[1])}"
            for step in steps
        )
    try:
        return scope.search(query_of(expression))
    except EvaluationError as error:
        raise _unresolved(expression, steps, error) from None


def _unresolved(expression: str, steps: _Steps, error: EvaluationError) -> EvaluationError:
    return explained(f"failed to resolve {expression} at path {_pointer(steps)}", error)


def explained(context: str, error: EvaluationError) -> EvaluationError:
    """The error with its context in front, still of the kind that its callers tell apart."""
    kinds = (UnsupportedError, AbsentValueError, EvaluationError)
    return next(kind for kind in kinds if isinstance(error, kind))(f"{context}: {error}")


def _pointer(steps: _Steps) -> str:
    return "".join(f"/{step}" for step in steps)
