"""Copies of Pod rules for the controllers that make Pods."""

from typing import NamedTuple

from backscan.engine.classic.actions import has_action
from backscan.engine.classic.kinds import parse_kind
from backscan.engine.classic.matching import blocks_of
from backscan.engine.classic.rewriting import moved_rule
from backscan.engine.pod_templates import TEMPLATE_PATHS, template_path
from backscan.fields import Field
from backscan.objects import Json
from backscan.values.wildcards import wildcard_match

CONTROLLERS_ANNOTATION = "pod-policies.kyverno.io/autogen-controllers"

_PREFIX = "autogen-"
_LONGEST_NAME = 63


class Rule(NamedTuple):
    """A generated rule's field has the path of the rule that it was made from."""

    field: Field
    generated: bool = False

    @property
    def name(self) -> str:
        return self.field["name"].required().text()


def rules_of(policy: Json) -> list[Rule]:
    """The rules as written, then their copies for controllers: the order in which they run."""
    written = [Rule(field) for field in Field(policy)["spec"]["rules"].elements()]
    controllers = _controllers(Field(policy), [rule.field for rule in written])
    ordinary = [kind for kind in controllers if kind != "CronJob"]
    families = [(_PREFIX, ordinary)] if ordinary else []
    if "CronJob" in controllers:
        families.append((f"{_PREFIX}cronjob-", ["CronJob"]))
    copies = [
        Rule(Field(copy, rule.field.path), generated=True)
        for rule in written
        if _is_about_pods(rule.field) and not rule.name.startswith(_PREFIX)
        for prefix, kinds in families
        if (copy := _copy(rule.field, (prefix + rule.name)[:_LONGEST_NAME], kinds))
    ]
    # Old versions of Kyverno wrote their copies into the policy. The fresh ones replace them.
    fresh = {copy.name for copy in copies}
    return [rule for rule in written if rule.name not in fresh] + copies


def _controllers(policy: Field, rules: list[Field]) -> list[str]:
    blocks = [
        block["resources"]
        for rule in rules
        for side in (rule["match"], rule["exclude"])
        for block in (side, *side["any"].elements(), *side["all"].elements())
    ]
    kinds = {kind for block in blocks for kind in block["kinds"].texts()}
    if (
        any(has_action(rule, "generate") or _has_json_patch(rule["mutate"]) for rule in rules)
        or any(map(_singles_out_pods, blocks))
        or kinds.isdisjoint({"Pod", *TEMPLATE_PATHS})
    ):
        return []
    requested = policy["metadata"]["annotations"][CONTROLLERS_ANNOTATION]
    if not requested.present:
        return sorted(TEMPLATE_PATHS)
    # Any kind may be named, such as a Rollout.
    return sorted({kind.strip() for kind in requested.text().split(",")} - {"", "none", "all"})


def _has_json_patch(mutate: Field) -> bool:
    nested = mutate["foreach"].elements()
    operations = mutate["patchesJson6902"].value or mutate["patches"].value
    return bool(operations) or any(map(_has_json_patch, nested))


def _singles_out_pods(block: Field) -> bool:
    """Names, labels and annotations of Pods say nothing about their controllers'."""
    kinds = block["kinds"].texts()
    return (
        bool(block["name"].value or block["names"].value)
        or block["selector"].present
        or block["annotations"].present
        or (len(kinds) > 1 and _has_pod(kinds))
    )


def _has_pod(kinds: list[str]) -> bool:
    return any(parse_kind(kind).kind == "Pod" for kind in kinds)


def _kinds(side: Field) -> list[str]:
    return [kind for block in blocks_of(side) for kind in block["resources"]["kinds"].texts()]


def _is_about_pods(rule: Field) -> bool:
    excluded = _kinds(rule["exclude"])
    stored = [kind for kind in _kinds(rule["match"]) if parse_kind(kind).selects_objects]
    return _has_pod(stored) and (not excluded or _has_pod(excluded))


def _names_subresources(rule: Field) -> bool:
    return not all(parse_kind(kind).selects_objects for kind in _kinds(rule["match"]))


def _copy(rule: Field, name: str, kinds: list[str]) -> Json | None:
    # A patch that was written for other objects must never land on the controller.
    if rule["mutate"]["targets"].elements() or (rule["mutate"].value and _names_subresources(rule)):
        return None
    copy = moved_rule(rule, template_path(kinds[0])) | {"name": name}
    for side in ("match", "exclude"):
        if rule[side].mapping():
            copy[side] = _retargeted(rule[side], kinds)
    return copy


def _retargeted(side: Field, kinds: list[str]) -> Json:
    def block(field: Field) -> Json:
        written = field["resources"]["kinds"].texts()
        if _has_pod(written):
            return field.mapping() | {"resources": field["resources"].mapping() | {"kinds": kinds}}
        return field.mapping()

    def is_reached(field: Field) -> bool:
        """A copy runs only for its controllers, so a block about other kinds has no part in it."""
        written = Field(block(field))["resources"]["kinds"].texts()
        wanted = [parse_kind(each).kind for each in written]
        return not written or any(wildcard_match(a, b) for a in wanted for b in kinds)

    if blocks := side["any"].elements():
        return side.mapping() | {"any": [block(each) for each in blocks if is_reached(each)]}
    if blocks := side["all"].elements():
        return side.mapping() | {"all": [block(each) for each in blocks]}
    return block(side)
