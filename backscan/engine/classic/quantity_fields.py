"""A file may leave a quantity unquoted, as in `cpu: 2`. A cluster returns every one as text."""

from collections.abc import Callable, Iterator
from functools import cache
from operator import is_not
from typing import Any

from backscan.engine.pod_templates import CONTAINER_LISTS, TEMPLATE_PATHS, is_namesake
from backscan.generated_source import Constants, block
from backscan.objects import Json
from backscan.values.go_text import as_written

# A tree of the fields that lead to quantities. Lists are passed through.
_Places = dict[str, "_Places"]

# A quantity, or a mapping of them.
_AMOUNTS: _Places = {}
_RESOURCES: _Places = {"resources": {"limits": _AMOUNTS, "requests": _AMOUNTS}}
_CLAIM: _Places = {"spec": _RESOURCES}
_POD: _Places = {
    "spec": {
        **dict.fromkeys(CONTAINER_LISTS, _RESOURCES),
        **_RESOURCES,
        "overhead": _AMOUNTS,
        "volumes": {"emptyDir": {"sizeLimit": _AMOUNTS}},
    }
}
_LIMITS = ("max", "min", "default", "defaultRequest", "maxLimitRequestRatio")
_CORE_KINDS: dict[str, _Places] = {
    "LimitRange": {"spec": {"limits": dict.fromkeys(_LIMITS, _AMOUNTS)}},
    "Node": {"status": {"capacity": _AMOUNTS, "allocatable": _AMOUNTS}},
    "PersistentVolume": {"spec": {"capacity": _AMOUNTS}},
    "PersistentVolumeClaim": _CLAIM,
    "ResourceQuota": {"spec": {"hard": _AMOUNTS}},
}


def _under(path: tuple[str, ...]) -> _Places:
    return {path[0]: _under(path[1:])} if path else _POD


_WORKLOADS = {kind: _under(path) for kind, path in {"Pod": (), **TEMPLATE_PATHS}.items()}
_WORKLOADS["StatefulSet"]["spec"]["volumeClaimTemplates"] = _CLAIM


def with_quoted_quantities(resource: Json, group: str) -> Json:
    """The very same object if it has no unquoted quantity; else a copy that shares the rest."""
    kind = resource.get("kind", "")
    places = _WORKLOADS.get(kind) or (None if group else _CORE_KINDS.get(kind))
    if places is None or is_namesake(group, kind) or not _doubt_for(kind)(resource):
        return resource
    quoted: Json = _quoted(resource, places)
    return quoted


@cache
def _doubt_for(kind: str) -> Callable[[Json], bool | None]:
    """The test is false where every quantity is plainly text, which it tells far more quickly."""
    places = _WORKLOADS.get(kind) or _CORE_KINDS[kind]
    test: Callable[[Json], bool | None] = Constants().function("value0", _doubts(places, 0))
    return test


def _doubts(places: _Places, level: int) -> Iterator[str]:
    value, each, inner = f"value{level}", f"each{level}", f"value{level + 1}"
    if not places:
        yield f"for {each} in {value}.values() if type({value}) is dict else ({value},):"
        yield f" if type({each}) is not str: return True"
        return
    yield f"for {each} in {value} if type({value}) is list else ({value},):"
    yield f" if type({each}) is not dict: return True"
    for key, below in places.items():
        lines = f"{inner} = {each}[{key!r}]", *_doubts(below, level + 1)
        yield from (f" {line}" for line in block(f"if {key!r} in {each}:", *lines))


def _quoted(value: Any, places: _Places) -> Any:
    if type(value) is dict:
        original = value
        for key in places or original:
            old = value.get(key)
            if old is None or type(old) is str:
                continue
            if (new := _quoted(old, places[key] if places else _AMOUNTS)) is not old:
                value = dict(original) if value is original else value
                value[key] = new
    elif type(value) is list:
        elements = [_quoted(each, places) for each in value]
        if any(map(is_not, elements, value)):
            return elements
    elif not places and type(value) in (int, float):
        return as_written(value)
    return value
