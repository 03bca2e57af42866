"""What can be told from a rule's text without running it."""

import re
from collections.abc import Iterator

from backscan.engine.classic.anchors import Anchor, split_anchor
from backscan.engine.classic.conditions import unread_parts
from backscan.engine.classic.kinds import parse_kind
from backscan.engine.classic.matching import blocks_of
from backscan.engine.classic.variables import VARIABLE, expression_of
from backscan.errors import ExpressionSyntaxError
from backscan.fields import Field
from backscan.languages.jmespath.query import compile_query
from backscan.policies.compiled import Caution

_USER_VARIABLE = re.compile(
    r"(?<![\w.\"'])(?:request\.(?:userInfo|roles|clusterRoles)|serviceAccountName(?:space)?)\b"
)
_BUILT_IN = re.compile(r"request|images|target|element(Index)?[0-9]*")
_LOOP_LIST = re.compile(r"\.foreach\[\d+\]\.list$")
_IN_PATTERN = re.compile(r"\.(?:pattern|anyPattern\[\d+\])\.")
_SURVEYED = ("context", "preconditions", "validate", "mutate", "reportProperties")


def user_variable(rule: Field) -> str:
    """The first variable that only an admission request has, if the rule uses one."""
    for field, expression in _expressions(rule):
        if expression != field.value and (found := _USER_VARIABLE.search(expression)):
            return found[0]
    return ""


def user_path(rule: Field) -> str:
    """The same without braces, in a loop's `list` or a variable's `jmesPath`."""
    for field, expression in _expressions(rule):
        reads_request = _LOOP_LIST.search(field.path) or field.path.endswith(".variable.jmesPath")
        found = _USER_VARIABLE.search(expression) if reads_request else None
        if found and found[0].startswith("request."):
            return found[0]
    return ""


def cautions_of(rule: Field) -> Iterator[Caution]:
    entries = [each for each in _descendants(rule) if re.search(r"\.context\[\d+\]$", each.path)]
    names = {str(each.value.get("name")) for each in entries if _is_mapping(each)}
    for key in _SURVEYED:
        for field, expression in _expressions(rule[key]):
            yield from (Caution(field.path, each) for each in _doubts(field, expression, names))
    yield from _idle_parts(rule["validate"])
    denials = [each for each in _descendants(rule) if each.path.endswith(".deny.conditions")]
    for conditions in (rule["preconditions"], *denials):
        for stray in unread_parts(conditions):
            yield Caution(stray.path, "is ignored; put conditions in a list under any or all")
    for side in ("match", "exclude"):
        for block in blocks_of(rule[side]):
            for kind in block["resources"]["kinds"].elements():
                if (subresource := parse_kind(kind.text()).subresource)[:1].isupper():
                    remedy = "write group/version/Kind"
                    yield Caution(kind.path, f"{subresource} is read as a subresource; {remedy}")


def _idle_parts(validate: Field) -> Iterator[Caution]:
    """What Kyverno admits and then passes over."""
    for field in _descendants(validate):
        if _IN_PATTERN.search(field.path) and isinstance(field.value, list):
            is_existence = split_anchor(field.path.rpartition(".")[2])[0] is Anchor.EXISTENCE
            if field.value[1:] and not is_existence and not isinstance(field.value[0], list):
                yield Caution(field.path, "is checked by its first element only; use anyPattern")
        if _LOOP_LIST.search(field.path) and VARIABLE.search(str(field.value)):
            yield Caution(field.path, "is an error with {{ }} in it; remove the braces")


def _doubts(field: Field, expression: str, names: set[str]) -> Iterator[str]:
    try:
        query = compile_query(expression)
    except ExpressionSyntaxError as error:
        yield str(error)
        return
    yield from query.cautions
    # A context entry's `jmesPath` runs over what the entry fetched, which has names of its own.
    if expression != field.value or not field.path.endswith(".jmesPath"):
        for root in sorted(query.roots - names):
            if not _BUILT_IN.fullmatch(root) and not _USER_VARIABLE.match(root):
                yield f"{root!r} is neither a built-in variable nor a context entry"


def _is_mapping(field: Field) -> bool:
    return isinstance(field.value, dict)


def _descendants(field: Field) -> Iterator[Field]:
    yield field
    if isinstance(field.value, dict):
        for key in field.value:
            yield Field(key, field.path + "[key]")
            # CEL has braces and fields of its own.
            if key not in ("cel", "celPreconditions"):
                yield from _descendants(field[key])
    elif isinstance(field.value, list):
        for element in field.elements():
            yield from _descendants(element)


def _expressions(top: Field) -> Iterator[tuple[Field, str]]:
    for field in _descendants(top):
        if isinstance(field.value, str):
            found = [expression_of(each) for each in VARIABLE.finditer(field.value)]
            is_bare = _LOOP_LIST.search(field.path) or field.path.endswith(".jmesPath")
            if is_bare and field.value and not found:
                found = [field.value]
            yield from ((field, expression) for expression in found)
