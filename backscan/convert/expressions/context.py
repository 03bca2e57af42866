"""A rule's `context`, as CEL variables and look-ups."""

import re
from dataclasses import replace
from functools import partial

from backscan.cluster.builtin import builtin_types
from backscan.convert.declined import DeclinedError, at
from backscan.convert.expressions import field_types as types
from backscan.convert.expressions.field_types import Sort, Type
from backscan.convert.expressions.lists import forgiven
from backscan.convert.expressions.queries import pieces_of
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import (
    TRUE,
    Cel,
    all_of,
    dyn,
    function,
    is_in_loop,
    literal,
    loop_variable,
    map_of,
    relation,
)
from backscan.convert.expressions.values import Value, not_null, settled, text_of, whole
from backscan.fields import Field

_API_PATH = re.compile(
    r"/(?:api/(v1)|apis/([^/?]+/[^/?]+))(?:/namespaces/([^/?]+))?/([^/?]+)(?:/([^/?]+))?/?"
    r"(?:\?labelSelector=([\w./-]+==?[\w.-]+(?:,[\w./-]+==?[\w.-]+)*))?"
)


def with_context(scope: Scope, context: Field, *, is_per_element: bool = False) -> Scope:
    """An entry of a loop depends on the element, so it is written out where it is read."""
    for entry in context.elements():
        scope = scope.defer(entry["name"].text(), partial(_entry, entry, scope, is_per_element))
    return scope


def _entry(entry: Field, scope: Scope, is_per_element: bool) -> Value:
    source = next(name for name in entry.mapping() if name != "name" and entry[name].present)
    with at(entry[source]):
        if source not in _SOURCES:
            raise DeclinedError(f"{source} look-ups are not converted")
        if source != "variable" and scope.policy_namespace:
            raise DeclinedError("look-ups of a namespaced policy differ between Kyverno's versions")
        value = _SOURCES[source](entry[source], replace(scope, is_lenient=False))
    if is_per_element or value.members or value.present != TRUE:
        return value
    cel = scope.variables.named(entry["name"].text(), value.cel)
    return Value(cel, value.type, needs=value.needs, name=entry["name"].text())


def _variable(field: Field, scope: Scope) -> Value:
    data = scope.template(field["value"].value) if field["value"].present else None
    query, default = field["jmesPath"].text(), scope.template(field["default"].value)
    if not query:
        return data or default
    found = scope.lenient().search(query, data)
    if found.is_constant:
        return default if found.otherwise is None and field["default"].present else found
    if not field["default"].present:
        if found.otherwise is not None or found.present == TRUE:
            return _with_default_put_in(found)
        # Null is an error wherever it is read, except in a loop's list.
        needs = all_of(found.needs, not_null(found))
        return Value(found.cel.erring(), found.type, needs=needs, name=found.name)
    found = forgiven(found)
    if not default.is_constant or found.errs or data:
        raise DeclinedError("CEL cannot fall back on this default", field["default"])
    if found.otherwise is None:
        found = replace(found, otherwise=default.otherwise)
    return _with_default_put_in(found)


def _with_default_put_in(value: Value) -> Value:
    is_alike = types.type_of_constant(value.otherwise).sort is value.sort
    return settled(value) if is_alike else value


def _look_up(name: str, *arguments: Cel) -> Cel:
    """Kyverno's type checker will not loop over what a look-up gives unless it is `dyn`."""
    return dyn(function(name, *arguments)).erring()


def _config_map(field: Field, scope: Scope) -> Value:
    place = (field["namespace"].text() or "default", field["name"].text())
    names = [whole(text_of(scope.pieces(each))) for each in place]
    cel = _look_up("resource.Get", literal("v1"), literal("configmaps"), *names)
    return Value(cel, _kind_type("v1", "configmaps"))


def _api_call(field: Field, scope: Scope) -> Value:
    if field["default"].present:
        raise DeclinedError("CEL cannot fall back when a look-up fails", field["default"])
    if field["method"].text("GET") != "GET" or field["service"].mapping().keys() - {"url"}:
        raise DeclinedError("only a GET without headers or a CA bundle is converted")
    if field["service"].present:
        url = whole(text_of(scope.pieces(field["service"]["url"].text())))
        return _selected(field, scope, Value(_look_up("http.Get", url)))
    pieces = scope.pieces(field["urlPath"].text())
    nested = [each for each in pieces if isinstance(each, Value)]
    numbers = iter(range(len(nested)))
    path = "".join(
        each if isinstance(each, str) else f"__variable{next(numbers)}__" for each in pieces
    )
    if not (parts := _API_PATH.fullmatch(path)):
        problem = "only the path of one object, or of a list by equal labels, is converted"
        raise DeclinedError(problem, field["urlPath"])
    core, grouped, namespace, plural, name, selector = parts.groups("")
    given = [core or grouped, plural, namespace, *([name] if name else [])]
    arguments = [whole(text_of(pieces_of(each, nested))) for each in given]
    found = _kind_type(core or grouped, plural)
    if name:
        return _selected(field, scope, Value(_look_up("resource.Get", *arguments), found))
    items = {"list": found.records[0] if found.records else Sort.UNKNOWN}
    listed = Type(Sort.MAP, records=({"fields": {"items": items}},))
    answer = _look_up("resource.List", *arguments)
    if selector:
        pairs = (re.split("==?", each) for each in selector.split(","))
        labels = [[whole(text_of(pieces_of(part, nested))) for part in pair] for pair in pairs]
        answer = _with_labels(answer, labels)
    return _selected(field, scope, Value(answer, listed))


def _with_labels(listed: Cel, labels: list[list[Cel]]) -> Cel:
    with loop_variable("listed") as each:
        given = each.select("metadata").select("labels", "?")
        tests = (
            relation(given.select(key, "?"), "==", function("optional.of", value))
            for key, value in labels
        )
    items = listed.select("items").call("filter", each, all_of(*tests))
    return map_of([(literal("items"), items)], is_mixed=False)


def _global_reference(field: Field, scope: Scope) -> Value:
    name = scope.template(field["name"].text())
    if not name.is_constant:
        raise DeclinedError("a variable chooses the entry", field["name"])
    entry, _, projection = name.otherwise.partition(".")
    cel = _look_up("globalContext.Get", literal(entry), literal(projection))
    return _selected(field, scope, Value(cel))


def _selected(field: Field, scope: Scope, answer: Value) -> Value:
    if not field["jmesPath"].text():
        return answer
    if not is_in_loop():
        cel = scope.variables.named(_name_of(answer.cel), answer.cel)
        answer = replace(answer, cel=cel)
    return _with_default_put_in(scope.search(field["jmesPath"].text(), answer))


def _name_of(look_up: Cel) -> str:
    plural = re.search(r"resource\.\w+\('[^']*', '(\w+)'", look_up.text)
    return f"fetched {plural[1] if plural else 'answer'}"


def _kind_type(api_version: str, plural: str) -> Type:
    kinds = (t for t in builtin_types() if (t.api_version, t.plural) == (api_version, plural))
    entries = [types.kind_entry(each.group, each.kind) for each in kinds]
    return types.type_of([each for each in entries if each])


_SOURCES = {
    "variable": _variable,
    "configMap": _config_map,
    "apiCall": _api_call,
    "globalReference": _global_reference,
}
