"""Groups a report's findings into problems, by workload and worst first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from backscan.objects import Ref
from backscan.problems import RESULTS_IN_ORDER, Workload, rule_identity, severity_rank
from backscan.reports.heading import Heading, InCluster, Placed
from backscan.reports.sharing import Judgements, Shared, Summary
from backscan.results import FINDING_OUTCOMES, UNPLANNED, Outcome, PolicyInfo, Report, Verdict

# A policy's kind, namespace and name, and the identity of its rule.
_Rule = tuple[str, str, str, str]
_Findings = list[tuple[_Rule, PolicyInfo, Verdict]]

_OBJECTS_PER_QUESTION = 1000


class Place(NamedTuple):
    cluster: str
    workload: Workload


@dataclass(slots=True)
class Problem:
    """With one of its findings: the workload's own, if it has one."""

    policy: PolicyInfo
    verdict: Verdict
    resource: Ref
    objects_by_kind: dict[str, int] = field(default_factory=dict)

    @property
    def order(self) -> tuple[int, str, str]:
        policy = self.policy
        return (
            severity_rank(policy.severity),
            policy.qualified_name,
            rule_identity(self.verdict.rule),
        )


class Grouped(NamedTuple):
    open: list[tuple[Place, list[Problem]]]
    # How many are counted apart: changes that wait, and problems of old ReplicaSets alone.
    waiting: int
    dormant: int
    summary: Summary

    @property
    def by_severity(self) -> Counter[str]:
        return Counter(each.policy.severity for _, listed in self.open for each in listed)


def group_problems(reports: Iterable[Report], heading: Heading) -> Grouped:
    summary = Summary()
    places: dict[Place, dict[_Rule, Problem]] = defaultdict(dict)
    waiting: set[tuple[Place, _Rule]] = set()
    dormant: set[tuple[Place, _Rule]] = set()
    for (cluster, ref), (workload, is_dormant), found in _placed(reports, heading, summary):
        place, counted = Place(cluster, workload), set()
        for rule, policy, verdict in found:
            is_change = (*policy[:3], verdict.rule) in heading.mutating_rules
            waits = verdict.outcome is not Outcome.ERROR and UNPLANNED not in verdict.properties
            if is_dormant or (is_change and waits):
                (dormant if is_dormant else waiting).add((place, rule))
                continue
            if not (problem := places[place].get(rule)):
                problem = places[place][rule] = Problem(policy, verdict, ref)
            elif _precedence(workload, ref, verdict) < _precedence(
                workload, problem.resource, problem.verdict
            ):
                problem.verdict, problem.resource = verdict, ref
            if rule not in counted:
                counted.add(rule)
                problem.objects_by_kind[ref.kind] = problem.objects_by_kind.get(ref.kind, 0) + 1
    listed = [
        (place, sorted(each.values(), key=lambda e: e.order)) for place, each in places.items()
    ]
    listed.sort(key=lambda each: _urgency(*each))

    def count_apart(subjects: set[tuple[Place, _Rule]]) -> int:
        return sum(rule not in places.get(place, ()) for place, rule in subjects)

    return Grouped(listed, count_apart(waiting), count_apart(dormant - waiting), summary)


def _placed(
    reports: Iterable[Report], heading: Heading, summary: Summary
) -> Iterator[tuple[InCluster, Placed, _Findings]]:
    """The objects that have findings. Every report is added to the summary."""
    pending, findings_of = iter(reports), Shared(_findings)
    while batch := list(islice(pending, _OBJECTS_PER_QUESTION)):
        failing = []
        for ref, _, judgements in batch:
            summary.add(judgements)
            if found := findings_of(judgements):
                cluster = str(heading.run["cluster"])
                if len(heading.clusters) > 1:
                    cluster = dict(found[0][2].properties).get("cluster", cluster)
                failing.append(((cluster, ref), found))
        known = heading.placements([each for each, _ in failing])
        for each, found in failing:
            yield each, known.get(each) or (Workload.alone(each[1]), False), found


def _findings(judgements: Judgements) -> _Findings:
    return [
        ((*policy[:3], rule_identity(verdict.rule)), policy, verdict)
        for policy, verdict in judgements
        if verdict.outcome in FINDING_OUTCOMES
    ]


def _precedence(workload: Workload, ref: Ref, verdict: Verdict) -> tuple[bool, int]:
    return ref.kind != workload.kind, RESULTS_IN_ORDER.index(verdict.outcome)


def _urgency(place: Place, problems: list[Problem]) -> tuple[int, int, str, str, str, str]:
    _, kind, namespace, name = place.workload
    return problems[0].order[0], -len(problems), place.cluster, namespace, kind, name
