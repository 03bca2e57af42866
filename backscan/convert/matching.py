"""`match` and `exclude`, as `matchConstraints` and the conditions that those cannot say."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from backscan.convert.declined import DeclinedError, at
from backscan.convert.expressions.field_types import metadata_type
from backscan.convert.expressions.syntax import (
    FALSE,
    TRUE,
    Cel,
    all_of,
    among,
    any_of,
    choice,
    for_any,
    negated,
)
from backscan.convert.expressions.texts import fits_any
from backscan.convert.expressions.values import Value, member, or_empty, some, tested
from backscan.convert.kinds import Kind, resource_rules
from backscan.convert.request import Request, groups, username
from backscan.engine.classic.kinds import KindPattern, parse_kind
from backscan.engine.classic.matching import blocks_of
from backscan.fields import Field
from backscan.objects import Json
from backscan.values.wildcards import has_wildcard, wildcard_match

_SELECTORS = {"selector": "objectSelector", "namespaceSelector": "namespaceSelector"}
_KIND = Cel("request.kind")


class Selection(NamedTuple):
    constraints: Json
    # Named tests, all of which must hold.
    conditions: dict[str, Cel]


def selection_of(request: Request) -> Selection:
    source = request.source
    constraints: Json = {"resourceRules": resource_rules(source.kinds, request.operations)}
    lifted = [name for name in _SELECTORS if _can_be_lifted(name, request)]
    for name in lifted:
        selector = blocks_of(source.rule["match"])[0]["resources"][name].mapping()
        constraints[_SELECTORS[name]] = selector
    matcher = Matcher(request, source.patterns_in)
    conditions = {
        "match": matcher.side(source.rule["match"], lifted),
        "exclude": negated(matcher.side(source.rule["exclude"])),
    }
    return Selection(constraints, conditions)


def _can_be_lifted(name: str, request: Request) -> bool:
    """Kubernetes' selectors know no wildcards, and pass every object that has no namespace."""
    source = request.source
    first, *others = (each["resources"][name].value for each in blocks_of(source.rule["match"]))
    fits_kinds = name == "selector" or all(each.namespaced for each in source.kinds)
    is_shared = all(each == first for each in others)
    return bool(first) and is_shared and fits_kinds and not has_wildcard(str(first))


def _as_written(block: Field) -> list[KindPattern]:
    return [parse_kind(each) for each in block["resources"]["kinds"].texts()]


class Matcher:
    """Tests of the objects that the policy's `matchConstraints` have already selected."""

    def __init__(
        self,
        request: Request,
        patterns_in: Callable[[Field], list[KindPattern]] = _as_written,
        *,
        any_operation: bool = False,
    ) -> None:
        self._request, self._kinds = request, request.source.kinds
        self._patterns_in, self._any_operation = patterns_in, any_operation
        self._metadata = member(request.own_object, "metadata")

    def side(self, field: Field, lifted: Sequence[str] = ()) -> Cel:
        tests = [self._block(each, lifted) for each in blocks_of(field)]
        return any_of(*tests) if field["any"].elements() else all_of(*tests)

    def _block(self, block: Field, lifted: Sequence[str]) -> Cel:
        wanted, subjects = block["resources"], block["subjects"].elements()
        for name in ("roles", "clusterRoles"):
            if block[name].elements():
                raise DeclinedError("a CEL policy is not told the user's roles", block[name])
        has_selector = any(wanted[name].present for name in _SELECTORS)
        if not (any(wanted.mapping().values()) or has_selector or subjects):
            return FALSE
        own_name = member(self._metadata, "name").cel
        annotations = member(self._metadata, "annotations")
        with at(wanted["kinds"]):
            kinds = self.kinds(self._patterns_in(block))
        return all_of(
            kinds,
            self._operations(wanted["operations"].texts()),
            fits_any(own_name, [wanted["name"].text() or "*"]),
            fits_any(own_name, wanted["names"].texts() or ["*"]),
            self.namespaces(wanted["namespaces"].texts()),
            *(_has(annotations, *pair) for pair in wanted["annotations"].mapping().items()),
            TRUE
            if "selector" in lifted
            else _selects(wanted["selector"], member(self._metadata, "labels")),
            TRUE
            if "namespaceSelector" in lifted
            else self.namespace_labels(wanted["namespaceSelector"]),
            any_of(*map(_is_subject, subjects)) if subjects else TRUE,
        )

    def kinds(self, patterns: Sequence[KindPattern]) -> Cel:
        if not patterns or all(any(_covers(p, kind) for p in patterns) for kind in self._kinds):
            return TRUE
        met = [p for p in patterns if any(_overlaps(p, kind) for kind in self._kinds)]
        if met and any(each.pattern.subresource for each in self._kinds):
            raise DeclinedError("blocks differ in their subresources; give each a rule of its own")
        plain = [each.kind for each in met if each.group == each.version == "*"]
        if not self._request.operations:
            if len({each.pattern.kind for each in self._kinds}) < len(self._kinds):
                raise DeclinedError(
                    "two matched kinds have one name; give each a policy of its own"
                )
            return fits_any(Cel("object.kind"), [each.kind for each in met])
        qualified = (
            all_of(
                *(fits_any(_KIND.select(part), [getattr(each, part)]) for part in each._fields[:3])
            )
            for each in met
            if each.kind not in plain
        )
        return any_of(fits_any(_KIND.select("kind"), plain), *qualified)

    def namespaces(self, patterns: Sequence[str]) -> Cel:
        """A Namespace counts as being in itself."""
        if not patterns:
            return TRUE
        is_namespace = self.kinds([parse_kind("Namespace")])
        name = member(self._metadata, "name").cel
        return fits_any(choice(is_namespace, name, self._request.namespace.cel), patterns)

    def namespace_labels(self, selector: Field) -> Cel:
        if not selector.present:
            return TRUE
        # It is null for an object without a namespace, which optional chaining reads as no labels.
        metadata = replace(member(Value(Cel("namespaceObject")), "metadata"), type=metadata_type())
        is_namespace = self.kinds([parse_kind("Namespace")])
        return all_of(negated(is_namespace), _selects(selector, member(metadata, "labels")))

    def _operations(self, listed: list[str]) -> Cel:
        possible = self._request.operations
        named: list[object] = [each for each in possible if each in listed]
        if self._any_operation or not listed or len(named) == len(possible):
            return TRUE
        return among(Cel("request.operation"), named)


def _covers(pattern: KindPattern, kind: Kind) -> bool:
    return all(map(wildcard_match, pattern, kind.pattern))


def _overlaps(pattern: KindPattern, kind: Kind) -> bool:
    pairs = zip(pattern, kind.pattern, strict=True)
    return all(wildcard_match(wanted, given) or given == "*" for wanted, given in pairs)


def _has(labels: Value, key: str, value: str) -> Cel:
    if not has_wildcard(key):
        return tested(member(labels, key), lambda cel: fits_any(cel, [value]), False)

    def fits(found: Cel) -> Cel:
        return all_of(fits_any(found, [key]), fits_any(labels.cel.select(found), [value]))

    return for_any(or_empty(labels), "key", fits)


def _selects(selector: Field, labels: Value) -> Cel:
    def holds(requirement: Field) -> Cel:
        label, operator = member(labels, requirement["key"].text()), requirement["operator"].text()
        test = label.present
        if operator in ("In", "NotIn"):
            test = tested(label, lambda cel: among(cel, requirement["values"].value), False)
        return test if operator in ("In", "Exists") else negated(test)

    return all_of(
        *(_has(labels, *pair) for pair in selector["matchLabels"].mapping().items()),
        *map(holds, selector["matchExpressions"].elements()),
    )


def _is_subject(subject: Field) -> Cel:
    name = subject["name"].text()
    match subject["kind"].text():
        case "User":
            return fits_any(username(), [name])
        case "Group":
            return some(groups(), lambda each: fits_any(each.cel, [name]))
        case "ServiceAccount":
            account = f"system:serviceaccount:{subject['namespace'].text()}:{name}"
            return fits_any(username(), [account])
    raise DeclinedError("it is no User, Group or ServiceAccount", subject["kind"])
