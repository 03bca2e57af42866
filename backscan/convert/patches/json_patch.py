"""`patchesJson6902`, which unlike CEL's makes missing parents and forgives a missing removal."""

import re
from itertools import pairwise
from typing import Any

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import EMPTY_LIST, TRUE, Cel, choice, relation
from backscan.convert.patches.operations import Place, in_sequence, written
from backscan.engine.classic.variables import VARIABLE
from backscan.engine.mutation.patches.operations import problem_with
from backscan.errors import InputError
from backscan.files.yaml_text import parse_yaml
from backscan.objects import Json

_MARK = re.compile(r"__mark(\d+)__")
_UNQUOTED = re.compile(r"(?:^|[:,\[-])\s*__mark\d+__\s*(?:$|[,\]}])", re.MULTILINE)


def operations_in(text: str) -> list[Json]:
    """Kyverno puts in the variables before it parses the text. Here they stay in their strings."""
    variables: list[str] = []

    def marked(variable: re.Match[str]) -> str:
        variables.append(variable[0])
        return f"__mark{len(variables) - 1}__"

    def restored(value: Any) -> Any:
        if isinstance(value, dict):
            return {restored(key): restored(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(restored, value))
        is_text = isinstance(value, str)
        return (
            _MARK.sub(lambda mark: restored(variables[int(mark[1])]), value) if is_text else value
        )

    while VARIABLE.search(text):
        text = VARIABLE.sub(marked, text)
    if _UNQUOTED.search(text):
        raise DeclinedError(
            "an unquoted variable takes its type from the YAML that it gives; quote it"
        )
    try:
        operations: list[Json] = restored(next(iter(parse_yaml(text)), []))
    except InputError:
        raise DeclinedError("it is YAML only once its variables are put in") from None
    if problem := problem_with(operations):
        raise DeclinedError(f"it {problem}")
    return operations


def json_patch(operations: list[Json], root: Place, scope: Scope) -> Cel:
    """Every test reads the object as it was, so no operation may undo what another needs."""
    lists: list[Cel] = []
    made: set[str] = set()
    replaced: list[str] = []
    for each in operations:
        name, path = each["op"], each["path"]
        steps = [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]
        if name not in ("add", "replace", "remove") or "{{" in path or not steps:
            raise DeclinedError(
                "only add, replace and remove, at a path without variables, are converted"
            )
        if re.search(r"/-(\d+$|\d*/)", path):
            raise DeclinedError(f"{path} counts from the end of a list")
        if any(f"{path}/".startswith(f"{earlier}/") for earlier in replaced):
            raise DeclinedError(f"{path} depends on an earlier operation")
        place = root
        for step, following in pairwise(steps):
            place = place.child(step)
            if name == "add" and place.rest not in made and not step.isdigit():
                made.add(place.rest)
                lists.append(place.ensured([] if following == "-" or following.isdigit() else {}))
        lists.append(_operation(name, place.child(steps[-1]), each.get("value"), scope))
        shifts = steps[-1].isdigit() and name != "replace"
        replaced += [path.rpartition("/")[0]] if shifts else [] if steps[-1] == "-" else [path]
    return in_sequence(lists)


def _operation(name: str, place: Place, value: Any, scope: Scope) -> Cel:
    if name == "remove":
        return place.removed()
    operation = place.operation(name, written(scope.template(value, as_text=True)))
    if name == "add" or place.value.present == TRUE:
        return operation
    # Replacing what is absent is an error, which reading it gives too.
    return choice(relation(place.value.cel.erring(), "==", place.value.cel), operation, EMPTY_LIST)
