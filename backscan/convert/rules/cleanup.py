"""A CleanupPolicy as a DeletingPolicy."""

from backscan.convert.checks.conditions import conditions_hold
from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.context import with_context
from backscan.convert.request import Request
from backscan.convert.rules.drafts import Draft
from backscan.convert.source import Source
from backscan.engine.classic.exceptions import without_empty_lists
from backscan.engine.classic.matching import blocks_of


def deleting_policies(source: Source) -> list[Draft]:
    spec = source.spec
    if any(each.plural == "*" for each in source.kinds):
        raise DeclinedError("a DeletingPolicy does not expand a wildcard", spec["match"])
    for block in (*blocks_of(spec["match"]), *blocks_of(spec["exclude"])):
        selector = block["resources"]["namespaceSelector"]
        if selector.present and not all(each.namespaced for each in source.kinds):
            raise DeclinedError("it is converted only for kinds that have a namespace", selector)
    for block in blocks_of(spec["exclude"]):
        if any("/" in each for each in block["resources"]["kinds"].texts()):
            problem = "an exclusion at one version holds at all of them; name the kind alone"
            raise DeclinedError(problem, block["resources"]["kinds"])
    request = Request(source, (), is_scanned=False)
    scope = with_context(request.scope().bind(target=request.own_object), spec["context"])
    holds = conditions_hold(without_empty_lists(spec["conditions"]), scope)
    kept = ("schedule", "deletionPropagationPolicy")
    body = {name: spec[name].value for name in kept if spec[name].value}
    return [Draft(request, "DeletingPolicy", body, {"conditions": holds})]
