"""A MutatingPolicy about Pods, made to read and write the pod template of their controllers."""

import re
from typing import Any

from backscan.engine.cel import autogen
from backscan.engine.cel.rewriting import moved_expressions
from backscan.engine.mutation.patches.operations import problem_with
from backscan.engine.planning.fingerprints import text_of
from backscan.fields import Field
from backscan.objects import Json, dig

_WITH_EXPRESSIONS = (
    "variables",
    "mutations",
    "matchConditions",
    "targetMatchConditions",
    "auditAnnotations",
)
# No Pod has these fields, so an expression that reads one was written for controllers too.
_READS_A_TEMPLATE = re.compile(r"""spec(?:\.\??|['"]?\]?\[\??['"])(?:template|jobTemplate)\b""")


def for_controllers(spec: Field) -> list[autogen.Generated]:
    return [
        each._replace(spec=each.spec | _moved_parts(spec, each.template_path))
        for each in autogen.generate(spec)
    ]


def _moved_parts(spec: Field, template_path: tuple[str, ...]) -> Json:
    def moved(part: Any) -> Any:
        is_ready = _READS_A_TEMPLATE.search(text_of(part))
        return part if is_ready else moved_expressions(part, template_path)

    return {
        name: [moved(each.value) for each in spec[name].elements()] for name in _WITH_EXPRESSIONS
    }


def moved_operations(operations: Any, controller: Json, template_path: tuple[str, ...]) -> Any:
    """A Pod's paths lead into the template. One that does so already is left as it is."""
    if problem_with(operations):
        return operations
    template = "".join(f"/{key}" for key in template_path)

    def moved(pointer: str) -> str:
        return pointer if f"{pointer}/".startswith(f"{template}/") else template + pointer

    result = [
        each | {name: moved(each[name]) for name in ("path", "from") if each.get(name)}
        for each in operations
    ]
    # Every Pod has metadata, but a template need not.
    metadata = f"{template}/metadata"
    if dig(controller, *template_path, "metadata") is None and any(
        each["path"].startswith(f"{metadata}/") for each in result
    ):
        return [{"op": "add", "path": metadata, "value": {}}, *result]
    return result
