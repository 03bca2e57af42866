"""The `images` variable: each image that an object names, taken apart."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from backscan.engine.pod_templates import CONTAINER_LISTS, TEMPLATE_PATHS
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.jmespath.query import compile_query
from backscan.objects import Json
from backscan.values.images import parse_image

if TYPE_CHECKING:
    from backscan.languages.jmespath.query import Query


class Extractor(NamedTuple):
    group: str
    path: tuple[str, ...]
    # The fields that hold an image's name in the group, and the image.
    key: str
    value: str
    adjust: "Query | None" = None


Extractors = dict[str, list[Extractor]]

_STANDARD: Extractors = {
    kind: [Extractor(each, (*path, "spec", each, "*"), "name", "image") for each in CONTAINER_LISTS]
    for kind, path in {"Pod": (), **TEMPLATE_PATHS}.items()
}


def compile_extractors(field: Field) -> Extractors:
    """Reads a rule's `imageExtractors`."""
    return {kind: [_extractor(each) for each in field[kind].elements()] for kind in field.mapping()}


def images_of(resource: Json, extractors: Extractors = _STANDARD) -> Json:
    images: Json = {}
    for extractor in extractors.get(resource["kind"], ()):
        for pointer, holder in _holders(resource, extractor.path, ""):
            text = holder.get(extractor.value)
            if not isinstance(text, str) or not text.strip():
                continue
            location = f"{pointer}/{extractor.value}"
            name = holder.get(extractor.key) if extractor.key else location
            if not isinstance(name, str):
                raise EvaluationError(f"the image at {location} has no {extractor.key}")
            text = extractor.adjust.search(text) if extractor.adjust else text
            images.setdefault(extractor.group, {})[name] = _parts(text, location)
    return images


def _extractor(field: Field) -> Extractor:
    field.only("path", "value", "key", "name", "jmesPath")
    path = [step.strip() for step in field["path"].required().text().split("/") if step.strip()]
    value = field["value"].text() or (path.pop() if path else "")
    adjust = field["jmesPath"].compiled(compile_query) if field["jmesPath"].text() else None
    return Extractor(field["name"].text() or "custom", (*path,), field["key"].text(), value, adjust)


def _holders(value: Any, path: tuple[str, ...], pointer: str) -> Iterator[tuple[str, Json]]:
    if path and path[0] == "*" and isinstance(value, dict | list):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _holders(each, path[1:], f"{pointer}/{step}")
    elif isinstance(value, dict):
        if path:
            yield from _holders(value.get(path[0]), path[1:], f"{pointer}/{path[0]}")
        else:
            yield pointer, value


def _parts(text: Any, location: str) -> Json:
    image = parse_image(text) if isinstance(text, str) else None
    if image is None:
        raise EvaluationError(f"invalid image '{text}' at {location}")
    parts = {
        "registry": image.registry,
        "name": image.name,
        "path": image.path,
        "tag": image.tag,
        "digest": image.digest,
        "reference": image.reference,
        "referenceWithTag": image.reference_with_tag,
        "jsonPointer": location,
    }
    return {name: part for name, part in parts.items() if part}
