"""A rule's message, as `message` or `messageExpression`."""

from collections.abc import Callable
from dataclasses import replace

from backscan.convert.checks.conditions import condition_holds, conditions_in
from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import Cel, choice, joined, literal
from backscan.convert.expressions.values import Value, constant, text_of, whole
from backscan.convert.source import Source
from backscan.fields import Field
from backscan.objects import Json


def message_of(check: Field, text: str, scope: Scope) -> Value:
    """A denial adds the messages of the conditions that decided it."""
    written = conditions_in(check["deny"]["conditions"])
    parts = [text, *(each["message"].text() for each in written.all_of)]

    def with_reason(reason: str) -> Value:
        return worded("; ".join(filter(None, (parts[0], reason, *parts[1:]))), scope)

    *earlier, last = written.any_of or [Field(None)]
    message = with_reason(last["message"].text())
    for each in reversed(earlier):
        if (other := with_reason(each["message"].text())) != message:
            message = Value(choice(condition_holds(each, scope), whole(other), whole(message)))
    return message


def worded(text: str, scope: Scope) -> Value:
    """A variable that is absent reads as nothing."""
    pieces = scope.lenient().pieces(text)
    return text_of([each if isinstance(each, str) else _or_nothing(each) for each in pieces])


def _or_nothing(value: Value) -> Value:
    return replace(value, otherwise="") if value.otherwise is None else value


def wording(source: Source, message: Callable[[], Value]) -> Json:
    """A message decides nothing, so one that cannot be computed is kept as it is written."""
    written = source.rule["validate"]["message"]
    try:
        found = message()
    except DeclinedError as error:
        source.note(f"{written.path} keeps its variables as text: {error.reason}")
        found = constant(written.text())
    if not found.is_constant:
        return {"messageExpression": whole(found).text}
    # Kubernetes refuses a message with a line break.
    return {"message": " ".join(found.otherwise.split()) or f"rule {source.name} failed"}


def first_of(lists: list[Cel]) -> Value:
    return Value(joined(lists).select(literal(0)))
