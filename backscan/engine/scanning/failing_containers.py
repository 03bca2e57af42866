"""Finds the containers that break a rule which, like any CEL expression, only says that it fails.

The object is judged again with one container at a time. Otherwise a second privileged container
would give the very verdict that the first gave.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.json import encode

from backscan.cluster.catalog import ResourceType
from backscan.engine.pod_templates import CONTAINER_LISTS, TEMPLATE_PATHS
from backscan.objects import Json, dig
from backscan.policies.compiled import Judge, Subject
from backscan.policies.policy import Policy
from backscan.results import Outcome, Verdict
from backscan.values.read_sets import ReadSet
from backscan.violations import UNNAMED_CONTAINER, VIOLATIONS_PROPERTY

# Past this, the cost would grow with the square of the object's size.
_MOST_CONTAINERS = 50
# Patterns and Pod Security say where they fail.
_OWN_PLACES = (VIOLATIONS_PROPERTY, "controls")
_FAIL = Outcome.FAIL


def finding_containers(
    judge: Judge, policy: Policy, resource_type: ResourceType, outside_reads: Callable[[], int]
) -> Judge:
    if not (path := _searched_path(policy, resource_type)):
        return judge

    def failing(subject: Subject, lists: Json) -> set[str]:
        other = _with(subject.resource, path, lists)
        verdicts = judge(Subject(other, subject.ref, subject.type, subject.lookups))
        return {each.rule for each in verdicts if each.outcome is _FAIL}

    def judge_and_find(subject: Subject) -> Sequence[Verdict]:
        reads = outside_reads()
        verdicts = judge(subject)
        for each in verdicts:
            # A rule that asks other systems is not made to ask again.
            if each.outcome is _FAIL and outside_reads() == reads:
                return with_places(subject, verdicts)
        return verdicts

    def with_places(subject: Subject, verdicts: Sequence[Verdict]) -> Sequence[Verdict]:
        rules = {each.rule for each in verdicts if _fails_somewhere(each)}
        containers = list(_containers(dig(subject.resource, *path))) if rules else []
        if not 1 < len(containers) <= _MOST_CONTAINERS:
            return verdicts
        none: Json = {name: [] for name, _, _ in containers}
        places: dict[str, list[str]] = {rule: [] for rule in rules - failing(subject, none)}
        for name, index, container in containers if places else ():
            for rule in places.keys() & failing(subject, none | {name: [container]}):
                places[rule].append(f"/{'/'.join(path)}/{name}/{index}/{UNNAMED_CONTAINER}")
        return [_placed(each, places.get(each.rule)) for each in verdicts]

    return judge_and_find


def add_container_lists(reads: ReadSet, policy: Policy, resource_type: ResourceType) -> None:
    """Whether containers are looked for depends on how many there are, in any list."""
    if path := _searched_path(policy, resource_type):
        for name in CONTAINER_LISTS:
            reads.at(*path, name)


def _searched_path(policy: Policy, resource_type: ResourceType) -> tuple[str, ...]:
    return _pod_spec_path(resource_type) if b"ontainers" in encode(policy.document["spec"]) else ()


def _pod_spec_path(resource_type: ResourceType) -> tuple[str, ...]:
    if resource_type.kind == "Pod":
        return ("spec",)
    template = TEMPLATE_PATHS.get(resource_type.kind)
    return (*template, "spec") if template else ()


def _fails_somewhere(verdict: Verdict) -> bool:
    return verdict.outcome is _FAIL and not any(
        name in _OWN_PLACES for name, _ in verdict.properties
    )


def _containers(spec: Any) -> Iterator[tuple[str, int, Any]]:
    for name in CONTAINER_LISTS:
        if isinstance(listed := dig(spec, name), list):
            yield from ((name, index, each) for index, each in enumerate(listed))


def _with(value: Json, path: Sequence[str], fields: Json) -> Json:
    return value | ({path[0]: _with(value[path[0]], path[1:], fields)} if path else fields)


def _placed(verdict: Verdict, places: list[str] | None) -> Verdict:
    if not places or not _fails_somewhere(verdict):
        return verdict
    named = VIOLATIONS_PROPERTY, ", ".join(places)
    return verdict._replace(properties=(*verdict.properties, named))
