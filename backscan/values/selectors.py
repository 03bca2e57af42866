"""Kubernetes label selectors."""

from collections.abc import Callable, Mapping

from backscan.fields import Field
from backscan.values.wildcards import compile_wildcard, has_wildcard

Selector = Callable[[Mapping[str, str]], bool]


def compile_selector(field: Field, *, wildcards: bool = False) -> Selector:
    """An absent or empty selector selects everything. Wildcards apply to `matchLabels` only."""
    field.only("matchLabels", "matchExpressions")
    wanted = field["matchLabels"]
    requirements = [_label(key, wanted[key].text(), wildcards) for key in wanted.mapping()]
    requirements += map(_expression, field["matchExpressions"].elements())
    if len(requirements) == 1:
        return requirements[0]
    return lambda labels: all(holds(labels) for holds in requirements)


def _label(key: str, value: str, wildcards: bool) -> Selector:
    if not (wildcards and has_wildcard(key + value)):
        return lambda labels: labels.get(key) == value
    key_fits, value_fits = compile_wildcard(key), compile_wildcard(value)
    return lambda labels: any(
        key_fits(name) and isinstance(text, str) and value_fits(text)
        for name, text in labels.items()
    )


def _expression(field: Field) -> Selector:
    field.only("key", "operator", "values")
    key = field["key"].required().text()
    operator = field["operator"].required().choice("In", "NotIn", "Exists", "DoesNotExist")
    if operator in ("In", "NotIn"):
        values = tuple(field["values"].required().texts())
        inside = operator == "In"
        return lambda labels: (labels.get(key) in values) is inside
    if field["values"].elements():
        raise field["values"].error(f"cannot go with {operator}", "remove it, or use In or NotIn")
    exists = operator == "Exists"
    return lambda labels: (key in labels) is exists
