"""What a classic rule reads, as CEL: a value that may be absent, and what it is then."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions import field_types as types
from backscan.convert.expressions.field_types import NUMBERS, Sort, Type
from backscan.convert.expressions.syntax import (
    EMPTY_LIST,
    FALSE,
    TRUE,
    Cel,
    all_of,
    any_of,
    choice,
    dyn,
    for_all,
    function,
    joined,
    literal,
    negated,
    relation,
)
from backscan.errors import EvaluationError
from backscan.languages.cel.dialects import Dialect
from backscan.languages.cel.program import compile_expression
from backscan.languages.jmespath.comparisons import truthy

Test = Callable[["Value"], Cel]

_EMPTY: dict[Sort, Any] = {Sort.TEXT: "", Sort.FLAG: False, Sort.LIST: [], Sort.MAP: {}}
_DEFAULTS: dict[Sort, tuple[Any, ...]] = {
    Sort.FLAG: (False, True),
    Sort.WHOLE: (0,),
    Sort.NUMBER: (0,),
    Sort.QUANTITY: ("", "0"),
    Sort.LIST: ([],),
    Sort.MAP: ({},),
}
_MARKER = Cel("\0")


@dataclass(frozen=True, slots=True)
class Value:
    """It is `cel` where `present` holds, and `otherwise` elsewhere. A constant is never present.

    Where a field is absent, `cel` is an error.
    """

    cel: Cel
    type: Type = types.UNKNOWN
    present: Cel = TRUE
    otherwise: Any = None
    # A CEL optional that has a value just where `present` holds.
    optional: Cel | None = None
    # It stood before `||`, but what is false for it waits until its type is known.
    is_defaulted: bool = False
    # False where a function in it lacks an argument. Loops forgive that error.
    needs: Cel = TRUE
    # For a mapping that CEL does not have as one: gives a member, strictly or not.
    members: Callable[["str | Value", bool], "Value"] | None = None
    # The elements of a list that is written out.
    parts: tuple["Value", ...] = ()
    # For a computed list: that list or an empty one, and a loop over it that does not build it.
    total: Cel | None = None
    walk: Callable[[Test], Cel] | None = None
    # Where CEL's elements stand for others, as containers do for their images.
    view: Callable[["Value"], "Value"] | None = None
    # The field that it came from, after which loop variables are named.
    name: str = ""

    @property
    def sort(self) -> Sort:
        return self.type.sort

    @property
    def is_constant(self) -> bool:
        return self.present == FALSE

    @property
    def errs(self) -> bool:
        return self.cel.errs or self.present.errs

    def there(self) -> "Value":
        """For use where `present` has been tested."""
        total = None if self.present != TRUE else self.total
        return replace(self, present=TRUE, otherwise=None, optional=None, total=total)


def constant(value: Any) -> Value:
    return Value(literal(value), types.type_of_constant(value), FALSE, value)


NULL = constant(None)


def member(parent: Value, key: "str | Value", strict: bool = False) -> Value:
    """A strict step is an error where the key is absent, and any other gives null."""
    if isinstance(key, Value) and key.is_constant:
        key = str(key.otherwise)
    if parent.members:
        return parent.members(key, strict)
    if parent.is_constant and isinstance(key, str):
        mapping = parent.otherwise if isinstance(parent.otherwise, dict) else {key: None}
        if strict and key not in mapping:
            raise DeclinedError(f"there is no key {key!r}, so this is always an error")
        return constant(mapping.get(key))
    if parent.sort not in (Sort.MAP, Sort.UNKNOWN):
        return NULL
    if isinstance(parent.otherwise, dict):
        parent = settled(parent)
    step = key if isinstance(key, str) else whole(key)
    found = parent.type.child(key) if isinstance(key, str) else parent.type.element
    cel, name = parent.cel.select(step), key if isinstance(key, str) else ""
    child = Value(cel, found, parent.present, needs=parent.needs, name=name)
    if isinstance(key, str) and parent.type.always_has(key):
        return replace(child, optional=parent.optional and parent.optional.select(key, "?"))
    return replace(child, cel=cel.erring()) if strict else _if_there(child, parent, step)


def element_at(parent: Value, index: int) -> Value:
    if parent.sort not in (Sort.LIST, Sort.UNKNOWN):
        return NULL
    if parent.otherwise is not None:
        parent = settled(parent)
    size = function("size", parent.cel)
    step = literal(index) if index >= 0 else Cel(f"{size.text} - {-index}")
    child = Value(parent.cel.select(step), parent.type.element, needs=parent.needs)
    if index >= 0:
        return _if_there(child, parent, step)
    return replace(child, present=all_of(parent.present, relation(size, ">=", literal(-index))))


def _if_there(child: Value, parent: Value, step: str | Cel) -> Value:
    optional = (parent.optional or parent.cel).select(step, "?")
    prefix, mark, last = optional.text.rpartition(".?")
    if mark and last.isidentifier():
        present = Cel(f"has({prefix}.{last})", errs=optional.errs)
    else:
        present = optional.call("hasValue")
    if parent.present == TRUE or parent.optional:
        return replace(child, present=present, optional=optional)
    return replace(child, present=all_of(parent.present, present))


def whole(value: Value) -> Cel:
    """One expression for it, present or not."""
    if value.members and not value.cel.text:
        raise DeclinedError(f"{value.name} is taken whole, and CEL has it only field by field")
    if value.is_defaulted:
        value = assumed(value, types.type_of_constant(value.otherwise))
    fallback = literal(value.otherwise)
    if value.present in (TRUE, FALSE):
        return value.cel if value.present == TRUE else fallback
    if value.otherwise == [] and value.sort is Sort.LIST:
        return or_empty(value)
    if value.optional:
        return value.optional.call("orValue", fallback)
    if types.type_of_constant(value.otherwise).sort is value.sort:
        return choice(value.present, value.cel, fallback)
    return choice(value.present, dyn(value.cel), dyn(fallback))


def settled(value: Value) -> Value:
    """With its default put in, so that it is always present."""
    if value.otherwise is None:
        return value
    given = types.type_of_constant(value.otherwise)
    value = assumed(value, given)
    is_alike = given.sort is value.sort or (given.sort, value.sort) == (Sort.TEXT, Sort.QUANTITY)
    if not is_alike:
        raise DeclinedError("a value and its default are of different types")
    found = value.type
    if found.is_name and re.search(r"[*?|&!<>\[]", value.otherwise):
        found = replace(found, is_name=False)
    return Value(whole(value), replace(found, is_nullable=False), needs=value.needs)


def or_empty(value: Value) -> Cel:
    """A list or a mapping, which is empty where the value is absent."""
    empty = Cel("{}") if value.sort is Sort.MAP else EMPTY_LIST
    if value.total:
        return value.total
    if value.optional and value.type.is_nullable:
        return choice(not_null(value), value.cel, empty)
    if value.optional:
        return value.optional.call("orValue", empty)
    return choice(value.present, value.cel, empty)


def not_null(value: Value) -> Cel:
    if value.optional and value.type.is_nullable:
        return relation(value.optional.call("orValue", literal(None)), "!=", literal(None))
    return value.present


def assumed(value: Value, found: Type) -> Value:
    """A field that no schema describes is taken to have the type that the rule treats it as."""
    if value.sort is not Sort.UNKNOWN or value.is_constant:
        return value
    typed = replace(value, type=found, is_defaulted=False)
    if not value.is_defaulted or found.sort is Sort.UNKNOWN:
        return typed
    return defaulted(replace(typed, otherwise=None), value.otherwise)


def defaulted(value: Value, default: Any) -> Value:
    """JMESPath's `value || default`."""
    if truthy(value.otherwise):
        return value
    if value.sort is Sort.UNKNOWN:
        return replace(value, otherwise=default, is_defaulted=True)
    empty = _EMPTY.get(value.sort)
    if (
        empty is None
        or value.type.is_never_empty
        or (default == empty and type(default) is type(empty))
    ):
        return replace(value, otherwise=default)
    present = truth(replace(value, otherwise=None))
    total = or_empty(value) if value.sort is Sort.LIST else None
    found = replace(value.type, is_never_empty=value.sort is Sort.TEXT)
    return replace(
        value, type=found, present=present, otherwise=default, optional=None, total=total
    )


def truth(value: Value) -> Cel:
    def test(cel: Cel) -> Cel:
        if value.sort in (Sort.LIST, Sort.MAP):
            return relation(function("size", cel), ">", literal(0))
        if value.sort is Sort.UNKNOWN:
            return negated(relation(cel, "in", literal([False, "", [], {}])))
        if value.sort is Sort.TEXT:
            return relation(cel, "!=", literal(""))
        return cel if value.sort is Sort.FLAG else TRUE

    if value.sort is Sort.LIST and not value.is_constant and not truthy(value.otherwise):
        return test(or_empty(value))
    return tested(value, test, truthy(value.otherwise))


def tested(value: Value, test: Callable[[Cel], Cel], if_absent: bool) -> Cel:
    """The test of what is present. A default stands in for the rest, if one gives that answer."""
    if value.present in (TRUE, FALSE):
        return test(value.cel) if value.present == TRUE else literal(if_absent)
    if value.optional and test(_MARKER).text.count(_MARKER.text) == 1:
        for default in map(literal, _DEFAULTS.get(value.sort, ("",))):
            if _outcome(test(default).text) is if_absent:
                return test(value.optional.call("orValue", default))
    return guarded(value.present, test(value.cel), if_absent)


def guarded(present: Cel, test: Cel, if_absent: bool) -> Cel:
    return any_of(negated(present), test) if if_absent else all_of(present, test)


@lru_cache(maxsize=1024)
def _outcome(text: str) -> Any:
    with suppress(EvaluationError):
        return compile_expression(text, dialect=Dialect.KYVERNO, variables=()).evaluate({})
    return None


def every(listed: Value, test: Test) -> Cel:
    """It holds where the list is absent."""
    if listed.is_constant:
        return all_of(*(test(constant(each)) for each in listed.otherwise or ()))
    if listed.walk:
        return listed.walk(test)
    element = listed.type.element
    return for_all(or_empty(listed), singular(listed.name), lambda each: test(Value(each, element)))


def some(listed: Value, test: Test) -> Cel:
    return negated(every(listed, lambda each: negated(test(each))))


def singular(name: str) -> str:
    if name.lower().endswith("containers"):
        return "container"
    if name in ("add", "drop"):
        return "capability"
    if name.endswith("ies"):
        return name[:-3] + "y"
    return name[:-1] if re.search(r"[^s]s$", name) else "item"


def as_text(value: Value) -> Cel:
    """As a variable reads inside a longer text."""
    if value.is_constant:
        raise AssertionError("constants are joined before they are written")
    if value.sort in (Sort.LIST, Sort.MAP, Sort.DURATION):
        raise DeclinedError(f"a {value.sort} is put into text")
    if value.otherwise is None and value.present != TRUE:
        value = replace(value, otherwise="null")
    cel = whole(value)
    if value.sort is Sort.TEXT and isinstance(value.otherwise, str | None):
        return cel
    return function("string", cel)


def text_of(pieces: list[str | Value]) -> Value:
    """Text with variables in it."""
    if all(isinstance(each, str) for each in pieces):
        return constant("".join(map(str, pieces)))
    cel = joined([literal(each) if isinstance(each, str) else as_text(each) for each in pieces])
    if len(pieces) == 1 and isinstance(pieces[0], Value) and pieces[0].sort is Sort.QUANTITY:
        return Value(cel, types.QUANTITY)
    is_name = all(
        re.fullmatch(r"[\w./:@ -]*", each)
        if isinstance(each, str)
        else each.type.is_name or each.sort in (*NUMBERS, Sort.FLAG)
        for each in pieces
    )
    return Value(cel, types.NAME if is_name else types.TEXT)
