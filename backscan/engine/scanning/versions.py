"""Lets each rule of a policy see an object at the API version that the rule names."""

from bisect import bisect_left
from collections.abc import Sequence

from backscan.cluster.catalog import ResourceType
from backscan.errors import EvaluationError
from backscan.objects import ref_of
from backscan.policies.compiled import Judge, Subject
from backscan.policies.policy import Policy
from backscan.results import Outcome, Verdict


def judge_at_all_versions(
    policy: Policy, listed: ResourceType, other_versions: Sequence[ResourceType]
) -> Judge:
    """A rule that fits several versions speaks once, for the first of them."""
    validation = policy.validation
    first = validation.judge_for(listed)
    others = {
        version: validation.judge_for(version)
        for version in other_versions
        if any(kind.matches(version) and not kind.matches(listed) for kind in validation.kinds)
    }
    if not others:
        return first

    def judge(subject: Subject) -> list[Verdict]:
        verdicts = list(first(subject))
        for version, other in others.items():
            spoken = {each.rule for each in verdicts}
            verdicts += [each for each in _at(version, other, subject) if each.rule not in spoken]
        return verdicts

    return judge


def _at(version: ResourceType, judge: Judge, subject: Subject) -> Sequence[Verdict]:
    lookups, ref = subject.lookups, subject.ref
    try:
        listed = lookups.objects(version, ref.namespace, policy_namespace="")
    except EvaluationError as error:
        return [Verdict("", Outcome.ERROR, f"{version} at {version.version}: {error}")]
    place = bisect_left(listed, ref.name, key=lambda each: each["metadata"]["name"])
    for resource in listed[place : place + 1]:
        if resource["metadata"]["name"] == ref.name:
            return judge(Subject(resource, ref_of(resource), version, lookups))
    return [Verdict("", Outcome.ERROR, f"it was gone when {version.api_version} was listed")]
