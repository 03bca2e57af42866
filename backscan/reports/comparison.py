"""Where two sets of policies disagree about the same objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from backscan.changes.change import Plan
from backscan.objects import Json, Ref
from backscan.policies.policy import Policy
from backscan.reports.comparison_coverage import Coverage
from backscan.reports.comparison_plans import PlanDifference, plan_differences
from backscan.reports.comparison_rules import Exercise, Exercises, Pairing, written_name
from backscan.reports.sharing import Judgements, Shared
from backscan.results import FINDING_OUTCOMES, Outcome, Report, Verdict

_GRAVEST_FIRST = (Outcome.FAIL, Outcome.WARN, Outcome.ERROR, Outcome.PASS, Outcome.SKIP)

_Side = dict[tuple[str, ...], tuple[Ref, Mapping[str, Sequence[Verdict]]]]
_Pair = tuple[Verdict | None, Verdict | None]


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
    plan_differences: list[PlanDifference]
    exercises: list[Exercise]


def compare(
    old: Iterable[Report],
    new: Iterable[Report],
    *,
    old_policies: Sequence[Policy] = (),
    new_policies: Sequence[Policy] = (),
    plans: tuple[Plan, Plan] | None = None,
) -> Comparison:
    """The reports may come in any order. Give each side's policies, or one that matched nothing
    will count as missing from its side.

    A policy's gravest verdict stands for all of its rules. Pass, skip and no result all mean that
    the policy does not object, so on any one object they agree. A converted policy is compared
    rule by rule.
    """
    pairing, exercises = Pairing(old_policies, new_policies), Exercises()
    old_documents = _documents(old_policies, Pairing())
    new_documents = _documents(new_policies, pairing)
    old_names, new_names = set(old_documents), set(new_documents)
    before, after = _read(old, old_names, Pairing()), _read(new, new_names, pairing)
    shared = {name: Coverage() for name in sorted(old_names & new_names)}
    disagreements = []
    compared: set[tuple[str, ...]] = set()
    for identity, (resource, _) in (before | after).items():
        was = before[identity][1] if identity in before else {}
        now = after[identity][1] if identity in after else {}
        names = [name for name in was.keys() | now.keys() if name in shared]
        compared.update([identity] if names else ())
        for name in names:
            sides = was.get(name, ()), now.get(name, ())
            shared[name].add(resource.kind, *sides)
            exercises.add(name, sides[0])
            for pair in _by_rule(*sides) if name in pairing.converted else [_gravest(*sides)]:
                if not _agree(*pair):
                    disagreements.append(Disagreement(name, resource, *pair))
    planned = set()
    for policy, verdict, resource in plans[0].results if plans else ():
        if policy.qualified_name in shared:
            exercises.add(policy.qualified_name, [verdict], is_plan=True)
            planned.add(policy.qualified_name)
            compared.add(resource.identity)

    only_old = sorted(old_names - new_names)
    dropped = [f"{name}: the new set has no policy of this name" for name in only_old]
    gaps = list(_not_run(old_policies, new_policies, unsupported=True))
    # Without plans, a policy that only writes is in the notes.
    policies = (*old_policies, *new_policies)
    writing = {pairing.name(each.info) for each in policies if each.plan_rules}
    not_for_scans = (planned if plans else writing) - {
        pairing.name(each.info) for each in policies if each.validation.kinds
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
        len(compared),
        dropped,
        gaps,
        [
            note
            for note in _not_run(old_policies, new_policies, unsupported=False)
            if not (plans and "`backscan plan`" in note)
        ],
        list(plan_differences(*plans, pairing, shared)) if plans else [],
        exercises.of(each for each in old_policies if each.info.qualified_name in shared),
    )


def _documents(policies: Iterable[Policy], pairing: Pairing) -> dict[str, list[Json]]:
    """Policies of different kinds may share a name."""
    documents = defaultdict(list)
    for policy in policies:
        documents[pairing.name(policy.info)].append(policy.document)
    return documents


def _not_run(old: Sequence[Policy], new: Sequence[Policy], *, unsupported: bool) -> Iterator[str]:
    for side, policies in (("old", old), ("new", new)):
        for policy in policies:
            for each in policy.validation.left_out:
                if each.is_unsupported == unsupported:
                    what = f"{side} rule {each.rule}" if each.rule else f"{side} policy"
                    yield f"{policy.info.qualified_name}: the {what} was not run: {each.reason}"


def _read(reports: Iterable[Report], names: set[str], pairing: Pairing) -> _Side:
    def by_policy(judgements: Judgements) -> dict[str, list[Verdict]]:
        verdicts: dict[str, list[Verdict]] = {}
        for policy, verdict in sorted(judgements, key=lambda j: _GRAVEST_FIRST.index(j[1].outcome)):
            verdicts.setdefault(pairing.name(policy), []).append(pairing.verdict(policy, verdict))
        names.update(verdicts)
        return verdicts

    grouped = Shared(by_policy)
    return {
        resource.identity: (resource, grouped(judgements))
        for resource, _, judgements in reports
        if judgements
    }


def _gravest(old: Sequence[Verdict], new: Sequence[Verdict]) -> _Pair:
    return old[0] if old else None, new[0] if new else None


def _by_rule(old: Sequence[Verdict], new: Sequence[Verdict]) -> Iterator[_Pair]:
    for rule in dict.fromkeys(written_name(each.rule) for each in (*old, *new)):
        yield _gravest(*([v for v in side if written_name(v.rule) == rule] for side in (old, new)))


def _agree(old: Verdict | None, new: Verdict | None) -> bool:
    # A classic rule calls its CEL expression's error a failure.
    has_erred = old is not None and "' resulted in error: " in old.message
    return _objection(old) is _objection(new) or (has_erred and _objection(new) is Outcome.ERROR)


def _objection(verdict: Verdict | None) -> Outcome | None:
    return verdict.outcome if verdict and verdict.outcome in FINDING_OUTCOMES else None
