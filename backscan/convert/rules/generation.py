"""A `generate` rule as a GeneratingPolicy."""

from backscan.convert.declined import DeclinedError, at
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import (
    Cel,
    all_of,
    function,
    is_in_loop,
    list_of,
    literal,
    negated,
    or_else,
)
from backscan.convert.expressions.values import Value
from backscan.convert.patches.operations import written
from backscan.convert.request import Request
from backscan.convert.rules.drafts import Draft, begun, for_operations
from backscan.convert.rules.loops import each_element, elements_of, entered
from backscan.convert.source import Source
from backscan.fields import Field
from backscan.objects import Json, dig

_OWNERSHIP = (
    "deleting the classic policy deletes what it has generated, and the new policy does not take "
    "those objects over; set orphanDownstreamOnPolicyDelete on the classic rule first"
)


def generating_policies(source: Source) -> list[Draft]:
    if source.key.namespace:
        raise DeclinedError("a namespaced GeneratingPolicy differs between Kyverno's versions")
    generate = source.rule["generate"]
    if generate["synchronize"].flag() and not generate["orphanDownstreamOnPolicyDelete"].flag():
        source.note(_OWNERSHIP)
    return [for_operations(source, source.operations(("CREATE", "UPDATE")), _draft)]


def _draft(request: Request) -> Draft:
    source, generate = request.source, request.source.rule["generate"]
    draft, scope, applies = begun(request)

    def loop(entry: Field) -> Cel:
        def for_element(element: Value) -> Cel:
            inner, holds = entered(entry, scope, element, 0)
            return or_else(negated(holds), _applied(entry, inner, source))

        return each_element(elements_of(entry, scope), for_element)

    entries = [loop(each) for each in generate["foreach"].elements()]
    entries = entries or [_applied(generate, scope, source)]
    spec = source.spec
    on_existing = spec["generateExisting"].flag(spec["generateExistingOnPolicyUpdate"].flag())
    switches = {
        "generateExisting": generate["generateExisting"].flag(on_existing),
        "synchronize": generate["synchronize"].flag(),
        "orphanDownstreamOnPolicyDelete": generate["orphanDownstreamOnPolicyDelete"].flag(),
    }
    evaluation = {name: {"enabled": True} for name, is_on in switches.items() if is_on}
    evaluation |= {} if spec["admission"].flag(True) else {"admission": {"enabled": False}}
    parts = {
        "evaluation": evaluation,
        "useServerSideApply": spec["useServerSideApply"].flag(),
        "generate": [{"expression": or_else(negated(applies), each).text} for each in entries],
    }
    draft.kind, draft.body = "GeneratingPolicy", {key: each for key, each in parts.items() if each}
    return draft


def _applied(target: Field, scope: Scope, source: Source) -> Cel:
    with at(target):
        given = target["namespace"].text() or dig(target["data"].value, "metadata", "namespace")
        namespace = written(scope.template(given or ""))
        if target["clone"].value:
            made = [_clone(target, scope, source)]
        elif target["cloneList"].value:
            made = _clones(target["cloneList"], scope, source)
        else:
            made = [written(scope.template(_body(target)))]
        names = (
            made if is_in_loop() else [scope.variables.named("downstream", each) for each in made]
        )
        return all_of(*(function("generator.Apply", namespace, list_of([each])) for each in names))


def _body(target: Field) -> Json:
    data = target["data"].mapping()
    identity = {
        "apiVersion": target["apiVersion"].text() or data.get("apiVersion"),
        "kind": data.get("kind") or target["kind"].text(),
    }
    if not identity["apiVersion"]:
        raise DeclinedError("a GeneratingPolicy needs it", target["apiVersion"])
    metadata = {k: v for k, v in target["data"]["metadata"].mapping().items() if k != "namespace"}
    metadata |= {"name": target["name"].text()} if target["name"].text() else {}
    rest = {key: each for key, each in data.items() if key not in (*identity, "metadata")}
    return identity | {"metadata": metadata} | rest


def _resource(api_version: str, kind: str, field: Field, source: Source) -> tuple[Cel, Cel]:
    if not api_version or "{{" in api_version + kind:
        raise DeclinedError("a source needs a fixed apiVersion and kind", field)
    found = source.resolved(Field(f"{api_version}/{kind}", field.path))
    return literal(api_version), literal(found.plural)


def _clone(target: Field, scope: Scope, source: Source) -> Cel:
    clone = target["clone"]
    if target["name"].text() not in ("", clone["name"].text()):
        raise DeclinedError(
            "a GeneratingPolicy's clone keeps the name of its source", target["name"]
        )
    resource = _resource(target["apiVersion"].text(), target["kind"].text(), target, source)
    place = (written(scope.template(clone[each].text())) for each in ("namespace", "name"))
    return function("resource.Get", *resource, *place)


def _clones(field: Field, scope: Scope, source: Source) -> list[Cel]:
    selector = field["selector"]
    if selector["matchExpressions"].value or "{{" in str(selector.value):
        raise DeclinedError("only fixed matchLabels are converted", selector)
    labels = [literal(selector["matchLabels"].value)] if selector["matchLabels"].value else []
    namespace = written(scope.template(field["namespace"].text()))
    kinds = ((*each.text().rpartition("/")[::2], each) for each in field["kinds"].elements())
    return [
        function("resource.List", *_resource(version, kind, each, source), namespace, *labels)
        for version, kind, each in kinds
    ]
