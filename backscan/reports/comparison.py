"""Where two sets of policies disagree about the same objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from backscan.objects import Json, Ref
from backscan.policies.policy import Policy
from backscan.reports.comparison_coverage import Coverage
from backscan.reports.sharing import Judgements, Shared
from backscan.results import FINDING_OUTCOMES, Outcome, Report, Verdict

_GRAVEST_FIRST = (Outcome.FAIL, Outcome.WARN, Outcome.ERROR, Outcome.PASS, Outcome.SKIP)

_Side = dict[tuple[str, ...], tuple[Ref, Mapping[str, Sequence[Verdict]]]]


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
    # What the old set checks and the new one does not.
    dropped: list[str]
    # What could not be compared.
    gaps: list[str]
    # Rules that no scan is meant to run.
    notes: list[str]


def compare(
    old: Iterable[Report],
    new: Iterable[Report],
    *,
    old_policies: Sequence[Policy] = (),
    new_policies: Sequence[Policy] = (),
) -> Comparison:
    """The reports may come in any order. Give each side's policies, or one that matched nothing
    will count as missing from its side.

    A policy's gravest verdict stands for all of its rules. Pass, skip and no result all mean that
    the policy does not object, so on any one object they agree.
    """
    old_documents, new_documents = _documents(old_policies), _documents(new_policies)
    old_names, new_names = set(old_documents), set(new_documents)
    before, after = _read(old, old_names), _read(new, new_names)
    shared = {name: Coverage() for name in sorted(old_names & new_names)}
    disagreements = []
    compared = 0
    for identity, (resource, _) in (before | after).items():
        was = before[identity][1] if identity in before else {}
        now = after[identity][1] if identity in after else {}
        names = [name for name in was.keys() | now.keys() if name in shared]
        compared += bool(names)
        for name in names:
            sides = was.get(name, ()), now.get(name, ())
            shared[name].add(resource.kind, *sides)
            old_verdict, new_verdict = (each[0] if each else None for each in sides)
            if _objection(old_verdict) is not _objection(new_verdict):
                disagreements.append(Disagreement(name, resource, old_verdict, new_verdict))

    only_old = sorted(old_names - new_names)
    dropped = [f"{name}: the new set has no policy of this name" for name in only_old]
    gaps = list(_not_run(old_policies, new_policies, unsupported=True))
    # A policy that only mutates is in the notes.
    policies = (*old_policies, *new_policies)
    not_for_scans = {each.info.qualified_name for each in policies if each.plan_rules} - {
        each.info.qualified_name for each in policies if each.validation.kinds
    }
    for name, coverage in shared.items():
        lost = coverage.dropped(old_documents[name], new_documents[name])
        dropped += [f"{name}: {each}" for each in lost]
        if name not in not_for_scans:
            gaps += [f"{name}: {each}" for each in coverage.gaps()]
    if not shared:
        gaps.append("nothing was compared: no policy has the same name in both sets")
    elif not compared:
        gaps.append("nothing was compared: no policy that both sets have matched any object")
    return Comparison(
        sorted(disagreements, key=lambda each: (each.policy, each.resource.identity)),
        list(shared),
        only_old,
        sorted(new_names - old_names),
        compared,
        dropped,
        gaps,
        list(_not_run(old_policies, new_policies, unsupported=False)),
    )


def _documents(policies: Iterable[Policy]) -> dict[str, list[Json]]:
    """Policies of different kinds may share a name."""
    documents = defaultdict(list)
    for policy in policies:
        documents[policy.info.qualified_name].append(policy.document)
    return documents


def _not_run(old: Sequence[Policy], new: Sequence[Policy], *, unsupported: bool) -> Iterator[str]:
    for side, policies in (("old", old), ("new", new)):
        for policy in policies:
            for each in policy.validation.left_out:
                if each.is_unsupported == unsupported:
                    what = f"{side} rule {each.rule}" if each.rule else f"{side} policy"
                    yield f"{policy.info.qualified_name}: the {what} was not run: {each.reason}"


def _read(reports: Iterable[Report], names: set[str]) -> _Side:
    def by_policy(judgements: Judgements) -> dict[str, list[Verdict]]:
        verdicts: dict[str, list[Verdict]] = {}
        for policy, verdict in sorted(judgements, key=lambda j: _GRAVEST_FIRST.index(j[1].outcome)):
            verdicts.setdefault(policy.qualified_name, []).append(verdict)
        names.update(verdicts)
        return verdicts

    grouped = Shared(by_policy)
    return {
        resource.identity: (resource, grouped(judgements))
        for resource, _, judgements in reports
        if judgements
    }


def _objection(verdict: Verdict | None) -> Outcome | None:
    return verdict.outcome if verdict and verdict.outcome in FINDING_OUTCOMES else None
