"""The JMESPath functions that CEL can match."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions import field_types as types
from backscan.convert.expressions.field_types import NUMBERS, Sort, Type, list_type
from backscan.convert.expressions.lists import keys_of, values_of
from backscan.convert.expressions.syntax import (
    TRUE,
    Cel,
    all_of,
    arithmetic,
    choice,
    dyn,
    for_all,
    function,
    in_turn,
    list_of,
    literal,
    relation,
)
from backscan.convert.expressions.texts import fits_any, fits_computed, spelt
from backscan.convert.expressions.values import (
    NULL,
    Value,
    assumed,
    constant,
    member,
    not_null,
    or_empty,
    settled,
    text_of,
    whole,
)
from backscan.errors import EvaluationError
from backscan.languages.jmespath.query import compile_query
from backscan.values.quantities import parse_quantity

_CHANGING = ("time_now", "time_now_utc", "time_since", "random")
# CEL's own division by a zero double gives infinity.
_DIVISION_BY_ZERO = Cel("double(1 / 0)", errs=True)


def called(name: str, arguments: list[Value]) -> Value:
    if name not in _CHANGING and all(each.is_constant for each in arguments):
        return constant(_computed(name, [each.otherwise for each in arguments]))
    if name == "to_array":
        return _to_array(*arguments)
    if name == "to_string":
        return replace(text_of([arguments[0]]), needs=arguments[0].needs)
    if name == "not_null" and len(arguments) == 2 and arguments[1].is_constant:
        first = arguments[0]
        return (
            replace(first, otherwise=arguments[1].otherwise) if first.otherwise is None else first
        )
    if name not in _FUNCTIONS:
        raise DeclinedError(f"CEL has no exact counterpart of the function {name}")
    variable = [each for each in arguments if not each.is_constant]
    if len(variable) == 1 and _has_odd_default(only := variable[0]):
        result = called(name, [only.there() if each is only else each for each in arguments])
        otherwise = _computed(name, [each.otherwise for each in arguments])
        return Value(whole(result), result.type, only.present, otherwise, needs=only.needs)
    given = [each if each.is_constant else settled(each) for each in arguments]
    present = all_of(*(not_null(each) for each in given if not each.is_constant))
    result = _FUNCTIONS[name](*map(_required, given))
    needs = all_of(present, *(each.needs for each in given))
    return replace(result, needs=needs, walk=None if result.errs else result.walk)


def _has_odd_default(value: Value) -> bool:
    sorts = types.type_of_constant(value.otherwise).sort, value.sort
    return value.otherwise is not None and not (
        value.sort in (sorts[0], Sort.UNKNOWN) or sorts == (Sort.TEXT, Sort.QUANTITY)
    )


def _required(value: Value) -> Value:
    if value.is_constant or value.present == TRUE:
        return value
    return Value(whole(value.there()).erring(), value.type, name=value.name)


def _computed(name: str, arguments: list[Any]) -> Any:
    listed = ", ".join(f"@[{index}]" for index in range(len(arguments)))
    try:
        return compile_query(f"{json.dumps(name)[1:-1]}({listed})").search(arguments)
    except EvaluationError as error:
        raise DeclinedError(f"this can only be an error: {error}") from None


def _of(value: Value, *sorts: Sort) -> Cel:
    if value.sort not in (*sorts, Sort.UNKNOWN):
        raise DeclinedError(f"a function is given a value of type {value.sort}")
    return whole(value)


def _text(value: Value) -> Cel:
    return _of(value, Sort.TEXT, Sort.QUANTITY, Sort.NUMBER_OR_TEXT)


def _method(name: str, result: Type) -> Callable[..., Value]:
    return lambda text, *rest: Value(_text(text).call(name, *map(_text, rest)), result)


def _recased(name: str) -> Callable[[Value], Value]:
    return lambda text: Value(
        _text(text).call(name), types.NAME if text.type.is_name else types.TEXT
    )


def _contains(container: Value, part: Value) -> Value:
    cel, wanted = whole(container), whole(part)
    if container.sort is Sort.TEXT:
        return Value(cel.call("contains", _text(part)), types.FLAG)
    is_alike = container.type.element.sort in (part.sort, Sort.UNKNOWN)
    keyed = Cel(cel.text.removesuffix(".map(key, key)"), cel.rank, cel.errs)
    test = relation(wanted if is_alike else dyn(wanted), "in", keyed)
    if container.sort is Sort.UNKNOWN and part.sort in (Sort.TEXT, Sort.UNKNOWN):
        is_text = relation(function("type", cel), "==", Cel("string"))
        test = choice(is_text, cel.call("contains", wanted), test)
    _of(container, Sort.LIST)
    return Value(test, types.FLAG)


def _to_array(value: Value) -> Value:
    if value.sort is Sort.LIST and value.otherwise is None:
        # An absent list becomes `[null]`.
        cel = choice(not_null(value), dyn(or_empty(value)), dyn(literal([None])))
        return Value(value.cel if value.present == TRUE else cel, list_type(types.UNKNOWN))
    cel = list_of([whole(value)])
    return Value(cel.call("flatten"), list_type(types.UNKNOWN), needs=value.needs)


def _regex_match(pattern: Value, text: Value) -> Value:
    _of(text, Sort.TEXT, Sort.QUANTITY, Sort.NUMBER_OR_TEXT)
    return Value(spelt(whole(text), text.sort).call("matches", _text(pattern)), types.FLAG)


def _pattern_match(pattern: Value, text: Value) -> Value:
    if pattern.is_constant:
        return Value(fits_any(_text(text), [pattern.otherwise]), types.FLAG)
    return Value(fits_computed(_text(text), _text(pattern)), types.FLAG)


def _label_match(wanted: Value, labels: Value) -> Value:
    left, right = _of(wanted, Sort.MAP), _of(labels, Sort.MAP)

    def is_there(key: Cel) -> Cel:
        return all_of(
            relation(key, "in", right), relation(right.select(key), "==", left.select(key))
        )

    test = for_all(left, "key", is_there, is_list=False)
    # Absent labels are an error even where none is wanted.
    return Value(in_turn(relation(right, "==", right), test) if right.errs else test, types.FLAG)


def _abs(value: Value) -> Value:
    cel = _of(value, Sort.WHOLE)
    is_negative = relation(cel, "<", literal(0))
    return Value(choice(is_negative, Cel(f"-{cel.text}", errs=cel.errs), cel), types.WHOLE)


def _amount(value: Value) -> tuple[bool, Cel]:
    """Whether it is a quantity, and its size as a double."""
    value = assumed(value, types.NUMBER)
    if value.sort in NUMBERS:
        is_fixed = value.is_constant
        return False, literal(float(value.otherwise)) if is_fixed else function("double", value.cel)
    if value.sort is Sort.QUANTITY or (value.is_constant and parse_quantity(str(value.otherwise))):
        text = spelt(whole(value), value.sort)
        return True, function("quantity", text).call("asApproximateFloat")
    raise DeclinedError("arithmetic is on what may be a duration or a quantity")


def _arithmetic(sign: str) -> Callable[[Value, Value], Value]:
    def computed(left: Value, right: Value) -> Value:
        (is_quantity, first), (other_is_quantity, second) = _amount(left), _amount(right)
        if is_quantity != other_is_quantity or (is_quantity and sign != "/"):
            raise DeclinedError("CEL cannot give the same quantity from this arithmetic")
        cel = arithmetic(first, sign, second)
        if sign == "/" and not (right.is_constant and right.otherwise not in (0, "0")):
            cel = choice(relation(second, "==", literal(0.0)), _DIVISION_BY_ZERO, cel)
        return Value(cel, types.NUMBER)

    return computed


def _lookup(collection: Value, key: Value) -> Value:
    _of(key, Sort.TEXT)
    return NULL if collection.sort is Sort.LIST else member(collection, key)


def _time_since(layout: Value, start: Value, end: Value) -> Value:
    if not layout.is_constant or layout.otherwise:
        raise DeclinedError("time_since is converted only for RFC 3339 times")
    is_now = end.is_constant and not end.otherwise
    until = function("time.now") if is_now else function("timestamp", _text(end))
    span = arithmetic(until, "-", function("timestamp", _text(start)))
    return Value(span.erring(), Type(Sort.DURATION))


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": _abs,
    "add": _arithmetic("+"),
    "base64_decode": lambda text: Value(
        function("string", function("base64.decode", _text(text))).erring(), types.TEXT
    ),
    "base64_encode": lambda text: Value(
        function("base64.encode", function("bytes", _text(text))), types.TEXT
    ),
    "contains": _contains,
    "divide": _arithmetic("/"),
    "ends_with": _method("endsWith", types.FLAG),
    "join": lambda separator, parts: Value(
        _of(parts, Sort.LIST).call("join", _text(separator)), types.TEXT
    ),
    "keys": lambda mapping: keys_of(_of(mapping, Sort.MAP)),
    "label_match": _label_match,
    "length": lambda value: Value(
        function("size", _of(value, Sort.TEXT, Sort.LIST, Sort.MAP)), types.WHOLE
    ),
    "lookup": _lookup,
    "multiply": _arithmetic("*"),
    "parse_json": lambda text: Value(function("json.unmarshal", _text(text)).erring()),
    "pattern_match": _pattern_match,
    "regex_match": _regex_match,
    "replace_all": _method("replace", types.TEXT),
    "split": _method("split", list_type(types.TEXT)),
    "starts_with": _method("startsWith", types.FLAG),
    "subtract": _arithmetic("-"),
    "time_since": _time_since,
    "to_lower": _recased("lowerAscii"),
    "to_upper": _recased("upperAscii"),
    "values": values_of,
}
