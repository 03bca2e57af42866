"""Cuts an object down to a read set, as one generated function.

Its source holds nothing from a policy: the names of fields are passed in.
"""

from collections.abc import Callable
from typing import Any

from backscan.values.read_sets import ReadSet

# Takes a JSON value. Equal results mean that the read set cannot tell the values apart.
Projection = Callable[[Any], Any]

# A list begins with 0, and a mapping with its keys or with whether it is empty. A field that is
# there is boxed, to tell it from one that is not.
_FUNCTION = """
def {name}(value, is_element=False):
    kind = type(value)
    if kind is dict:
        return ({head}, {fields})
    if kind is list:
        return (0, [{name}(each, True) for each in value])
    return value
"""


def compile_projection(reads: ReadSet) -> Projection:
    if reads.is_whole:
        return lambda value: value
    names: dict[str, Any] = {}
    sources: list[str] = []

    def define(place: ReadSet) -> str:
        names[name := f"f{len(names)}"] = None
        fields = []
        for field, inner in sorted(place.fields.items()):
            names[key := f"k{len(names)}"] = field
            found = f"value[{key}]" if inner.is_whole else f"{define(inner)}(value[{key}])"
            fields.append(f"({found},) if {key} in value else 0")
        head = "[*value]" if place.has_element_keys else "not value"
        if place.has_keys and not place.has_element_keys:
            head = "not value if is_element else [*value]"
        sources.append(_FUNCTION.format(name=name, head=head, fields=", ".join(fields)))
        return name

    top = define(reads)
    exec("".join(sources), names)
    projection: Projection = names[top]
    return projection
