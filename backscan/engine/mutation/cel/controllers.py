"""A MutatingPolicy about Pods, reworded for the controllers that make them.

Kyverno moves fewer fields here than in a ValidatingPolicy: a name, an owner or `metadata.?labels`
goes on meaning the controller's own, and a JSONPatch runs as it was written.
"""

import re
from typing import Any

from backscan.engine.cel import autogen
from backscan.engine.mutation.fingerprints import text_of
from backscan.fields import Field
from backscan.objects import Json

_SPEC = re.compile(r"(?<=object\.)(?=spec\b)")
_POD_FIELDS = re.compile(r"(?<=object\.)(?=spec\b|metadata\.(?:labels|annotations)\b)")
_IN_ANY_SPELLING = re.compile(r"(?<=object\.)(?=spec\b|\??metadata\.\??(?:labels|annotations)\b)")
_KNOWS_CONTROLLERS = re.compile(r"spec[./]\??(?:template|jobTemplate)\b|object\.kind\b")
_WRITES_METADATA = re.compile(r"\bObject\.metadata\b")


def for_controllers(spec: Field) -> list[autogen.Generated]:
    written = spec.mapping()
    text = _json_patches(written)
    text += text_of(written.get("variables")) if text else ""
    # Kyverno would write a Pod's paths into the controller itself.
    if "/spec" in text and not _KNOWS_CONTROLLERS.search(text):
        return []
    return [
        each._replace(spec=each.spec | _moved_parts(written, each.template_path))
        for each in autogen.generate(spec)
    ]


def _json_patches(spec: Json) -> str:
    return text_of([each["jsonPatch"] for each in _mutations(spec) if _is_json_patch(each)])


def _mutations(spec: Json) -> list[Json]:
    return spec.get("mutations") or []


def _is_json_patch(mutation: Json) -> bool:
    return mutation.get("patchType") == "JSONPatch"


def _moved_parts(spec: Json, template_path: tuple[str, ...]) -> Json:
    prefix = "".join(f"{key}." for key in template_path)

    def moved(value: Any, places: re.Pattern[str]) -> Any:
        return autogen.rewritten_texts(value, places, prefix)

    mutations, variables = _mutations(spec), spec.get("variables")
    merges = [each for each in mutations if not _is_json_patch(each)]
    # Kyverno fails on these. They land on the template's metadata, so they must read that too.
    writes_metadata = _WRITES_METADATA.search(text_of(merges))
    places = _IN_ANY_SPELLING if writes_metadata else _POD_FIELDS
    # Kyverno leaves variables alone, so one that looks for a Pod's fields finds none.
    if merges == mutations and not _KNOWS_CONTROLLERS.search(text_of(variables)):
        variables = moved(variables, places if writes_metadata else _SPEC)
    return {
        "variables": variables,
        "mutations": [moved(each, places) if each in merges else each for each in mutations],
        "matchConditions": moved(spec.get("matchConditions"), places),
        "targetMatchConditions": moved(spec.get("targetMatchConditions"), places),
    }
