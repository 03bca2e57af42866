"""The names that a rule can read, and `{{ variables }}` written with them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.field_types import Sort, Type
from backscan.convert.expressions.lists import written_list
from backscan.convert.expressions.queries import PLACEHOLDER, pieces_of, searched
from backscan.convert.expressions.syntax import Cel, camel_case, list_of, literal, map_of, mentions
from backscan.convert.expressions.values import Value, constant, text_of, whole
from backscan.engine.classic.variables import VARIABLE, expression_of
from backscan.objects import Json

# The field of `request` for `request."object"`, which autogen leaves as the controller.
OWN_OBJECT = "ownObject"
_QUOTED_OBJECT = re.compile(r'\brequest\s*\.\s*"object"')
_LOOP = re.compile(r"\.(?:all|exists|filter|map)\(")
_IN_BACKTICKS = re.compile(rf"`\s*({PLACEHOLDER.pattern})\s*`")


class Variables:
    """The `variables` of one CEL policy."""

    def __init__(self) -> None:
        self._expressions: dict[str, str] = {}

    def named(self, hint: str, cel: Cel) -> Cel:
        name = camel_case(hint)
        while self._expressions.setdefault(name, cel.text) != cel.text:
            name += "Again"
        return Cel(f"variables.{name}", errs=cel.errs)

    def named_exactly(self, name: str, cel: Cel) -> None:
        """For a variable of the rule's own CEL, which other expressions already name."""
        if self._expressions.setdefault(name, cel.text) != cel.text:
            raise DeclinedError(f"the variable {name} has a name that the result needs; rename it")

    def inlined(self, text: str) -> str:
        """Kyverno's match conditions cannot read variables."""
        for name, expression in reversed(self._expressions.items()):
            text = f"({expression})".join(re.split(rf"\bvariables\.{name}\b", text))
        return text

    def used_by(self, texts: list[str]) -> list[Json]:
        used: list[Json] = []
        for name, expression in reversed(self._expressions.items()):
            readers = [*texts, *(each["expression"] for each in used)]
            if any(mentions(each, f"variables.{name}") for each in readers):
                used.insert(0, {"name": name, "expression": expression})
        return used


@dataclass(frozen=True, slots=True)
class Scope:
    """A name is converted when it is first read, so an unused one is never declined."""

    names: Mapping[str, Callable[[], Value]]
    variables: Variables
    policy_namespace: str = ""
    # A missing key gives null, even in a plain path.
    is_lenient: bool = False

    def bind(self, **values: Value) -> "Scope":
        bound = {name: partial(values.__getitem__, name) for name in values}
        return replace(self, names={**self.names, **bound})

    def defer(self, name: str, load: Callable[[], Value]) -> "Scope":
        return replace(self, names={**self.names, name: cache(load)})

    def lenient(self) -> "Scope":
        return replace(self, is_lenient=True)

    def search(self, expression: str, data: Value | None = None) -> Value:
        """A bare JMESPath expression, over some data or else over the names."""
        return self._search(*self._with_placeholders(expression, []), data)

    def pieces(self, text: str) -> list[str | Value]:
        return pieces_of(*self._with_placeholders(text, []))

    def template(self, written: Any, *, as_text: bool = False) -> Value:
        """Text that is one variable keeps the type of its value, unless it is wanted `as_text`."""
        inner = partial(self.template, as_text=as_text)
        if isinstance(written, list):
            return written_list(list(map(inner, written)))
        if isinstance(written, dict):
            pairs = [(inner(key), inner(each)) for key, each in written.items()]
            if all(key.is_constant and each.is_constant for key, each in pairs):
                return constant({key.otherwise: each.otherwise for key, each in pairs})
            entries = [(whole(key), whole(each)) for key, each in pairs]
            return Value(map_of(entries, is_mixed=len(entries) > 1), Type(Sort.MAP))
        if not isinstance(written, str):
            return constant(written)
        text, nested = self._with_placeholders(written, [])
        if (only := PLACEHOLDER.fullmatch(text)) and not as_text:
            return nested[int(only[1])]
        return text_of(pieces_of(text, nested))

    def _with_placeholders(self, text: str, nested: list[Value]) -> tuple[str, list[Value]]:
        if PLACEHOLDER.search(text):
            raise DeclinedError("the text has a word that the converter keeps for itself")
        if re.search(r"(?<!\\)\$\(.[^ ]*\)", text):
            raise DeclinedError("$() references are converted only in patterns")

        def placeholder(variable: re.Match[str]) -> str:
            if expression_of(variable) == "@":
                raise DeclinedError("{{@}} is not converted; write the field's path")
            nested.append(self._search(expression_of(variable), nested, None))
            return f"__variable{len(nested) - 1}__"

        while VARIABLE.search(text):
            text = VARIABLE.sub(placeholder, text)
        return text.replace("\\{{", "{{").replace("\\$(", "$("), nested

    def _search(self, expression: str, nested: list[Value], data: Value | None) -> Value:
        expression = _IN_BACKTICKS.sub(r'`["\1"]`', expression)
        expression = _QUOTED_OBJECT.sub(f"request.{OWN_OBJECT}", expression)
        root = data or record("the context", self._named)
        found = searched(expression, root, nested, strict=not self.is_lenient)
        for inner in (nested[int(number)] for number in PLACEHOLDER.findall(expression)):
            # Kyverno puts it in first, so its error stands even if a loop is over nothing.
            if inner.errs and _LOOP.search(found.cel.text.partition(inner.cel.text)[0]):
                first = list_of([whole(inner)]).call("map", Cel("required"), found.cel)
                found = Value(first.select(literal(0)), found.type, found.present, found.otherwise)
        return found

    def _named(self, name: str, strict: bool) -> Value:
        # `|| ""` is a common slip: it names a field, and gives null.
        if not name and not strict:
            return constant(None)
        if name not in self.names:
            raise DeclinedError(f"{name!r} is neither a context entry nor a variable that CEL has")
        return self.names[name]()


def record(name: str, members: Callable[[str, bool], Value], cel: str = "") -> Value:
    """A mapping that CEL has only field by field, unless `cel` gives it whole."""

    def named(key: str | Value, strict: bool) -> Value:
        if not isinstance(key, str):
            raise DeclinedError(f"a variable chooses a field of {name}")
        return members(key, strict)

    return Value(Cel(cel), Type(Sort.MAP), members=named, name=name)
