"""Where two sets of policies disagree about the same objects."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from backscan.objects import Ref
from backscan.reports.sharing import Judgements, Shared
from backscan.results import FINDING_OUTCOMES, Outcome, Report, Verdict

_GRAVEST_FIRST = (Outcome.FAIL, Outcome.WARN, Outcome.ERROR, Outcome.PASS, Outcome.SKIP)

_Side = dict[tuple[str, ...], tuple[Ref, Mapping[str, Verdict]]]


class Disagreement(NamedTuple):
    """A side is None where its policy says nothing about the object."""

    policy: str
    resource: Ref
    old: Verdict | None
    new: Verdict | None


class Comparison(NamedTuple):
    """Policies are named as results name them."""

    disagreements: list[Disagreement]
    shared_policies: list[str]
    only_old: list[str]
    only_new: list[str]
    objects: int


def compare(
    old: Iterable[Report],
    new: Iterable[Report],
    *,
    old_policies: Iterable[str] = (),
    new_policies: Iterable[str] = (),
) -> Comparison:
    """The reports may come in any order. Name each side's policies, or one that matched nothing
    will count as missing from its side.

    A policy's gravest verdict stands for all of its rules. Pass, skip and no result all mean that
    the policy does not object, so they agree.
    """
    old_names, new_names = set(old_policies), set(new_policies)
    before, after = _read(old, old_names), _read(new, new_names)
    shared = sorted(old_names & new_names)
    disagreements = []
    objects = before | after
    for identity, (resource, _) in objects.items():
        was = before[identity][1] if identity in before else {}
        now = after[identity][1] if identity in after else {}
        disagreements += [
            Disagreement(policy, resource, was.get(policy), now.get(policy))
            for policy in shared
            if _objection(was.get(policy)) is not _objection(now.get(policy))
        ]
    return Comparison(
        sorted(disagreements, key=lambda each: (each.policy, each.resource.identity)),
        shared,
        sorted(old_names - new_names),
        sorted(new_names - old_names),
        len(objects),
    )


def _read(reports: Iterable[Report], names: set[str]) -> _Side:
    def fold(judgements: Judgements) -> dict[str, Verdict]:
        gravest: dict[str, Verdict] = {}
        for policy, verdict in sorted(judgements, key=lambda j: _GRAVEST_FIRST.index(j[1].outcome)):
            gravest.setdefault(policy.qualified_name, verdict)
        names.update(gravest)
        return gravest

    folded = Shared(fold)
    return {
        resource.identity: (resource, folded(judgements))
        for resource, _, judgements in reports
        if judgements
    }


def _objection(verdict: Verdict | None) -> Outcome | None:
    return verdict.outcome if verdict and verdict.outcome in FINDING_OUTCOMES else None
