"""Runs classic policies and their conversions on the same objects, and on variations of them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backscan.changes.change import Plan
from backscan.cluster.catalog import ResourceType
from backscan.cluster.files.cluster import FileCluster
from backscan.compiler.policy_set import PolicySet
from backscan.convert.conversion import Conversion
from backscan.convert.variations import Variations
from backscan.engine.planner import plan_changes
from backscan.engine.scanning.direct import scan_directly
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.engine.scanning.scanner import Scanner
from backscan.files.documents import Document
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, Ref, ref_of
from backscan.policies.origin import source_of
from backscan.policies.policy import Policy
from backscan.policies.roles import Role
from backscan.reports.comparison import Comparison, compare
from backscan.reports.comparison_rules import written_name
from backscan.results import Outcome, Report

# Objects of one kind that fare alike vary alike, so a few of each are enough.
_SAMPLES_PER_OUTCOME = 2
_Samples = dict[tuple[ResourceType, tuple[Outcome, ...]], list[Ref]]


class Proof(NamedTuple):
    """Of one classic policy."""

    policy: str
    objects: Comparison
    variations: Comparison

    @property
    def is_refuted(self) -> bool:
        return any(
            each.disagreements or each.plan_differences for each in (self.objects, self.variations)
        )


def prove(
    given: PolicySet, conversion: Conversion, lookups: Lookups, namespace: str
) -> list[Proof]:
    """What could not be read is in `lookups.gaps` afterwards."""
    converted = [Document(each) for listed in conversion.documents.values() for each in listed]
    entries = [given.documents[key] for key in given.keys(Role.GLOBAL_ENTRY)]
    # A rule that is for admission only can be tried as well, unless it needs the user.
    classic = PolicySet.compile(given.documents.values(), all_rules=True).policies
    old = [policy for key, policy in classic.items() if key in conversion.documents]
    new = list(PolicySet.compile([*converted, *entries], all_rules=True).policies.values())
    successors = defaultdict(list)
    for policy in new:
        if source := source_of(policy.document):
            successors[source.policy].append(policy)
    reports = [_by_policy(scan_directly(each, lookups, namespace)) for each in (old, new)]

    def proof(policy: Policy) -> Proof:
        name = policy.info.qualified_name
        sides = [policy], successors[name]
        before = reports[0][name]
        after = _merged(
            [report for each in sides[1] for report in reports[1][each.info.qualified_name]]
        )
        plans = _plans(sides, lookups, namespace)
        objects = compare(before, after, old_policies=sides[0], new_policies=sides[1], plans=plans)
        varied = list(_varied(_samples(before, plans, lookups), sides[1], lookups))
        found = objects, _compare_variations(sides, varied, lookups)
        declined = {
            each.rule for each in conversion.declined if each.document.name == policy.info.name
        }
        return Proof(name, *(_without(each, declined) for each in found))

    return [proof(each) for each in old]


def _without(comparison: Comparison, rules: set[str]) -> Comparison:
    """Rules that were declined have nothing to agree with."""
    kept = [
        each
        for each in comparison.disagreements
        if not (each.old and written_name(each.old.rule) in rules)
    ]
    exercises = [each for each in comparison.exercises if each.rule not in rules]
    return comparison._replace(disagreements=kept, exercises=exercises)


def _by_policy(reports: Iterator[Report]) -> dict[str, list[Report]]:
    found = defaultdict(list)
    for report in reports:
        said = defaultdict(list)
        for judgement in report.judgements:
            said[judgement[0].qualified_name].append(judgement)
        for name, judgements in said.items():
            found[name].append(report._replace(judgements=tuple(judgements)))
    return found


def _merged(reports: list[Report]) -> list[Report]:
    merged: dict[Ref, Report] = {}
    for report in reports:
        earlier = merged[report.resource].judgements if report.resource in merged else ()
        merged[report.resource] = report._replace(judgements=earlier + report.judgements)
    return list(merged.values())


def _plans(
    sides: Sequence[list[Policy]], lookups: Lookups, namespace: str
) -> tuple[Plan, Plan] | None:
    if not any(each.plan_rules for each in sides[0]):
        return None
    old, new = (plan_changes(each, lookups, namespace=namespace, retrofit=True) for each in sides)
    lookups.gaps.update(old.gaps, new.gaps)
    return old, new


def _samples(reports: list[Report], plans: tuple[Plan, Plan] | None, lookups: Lookups) -> _Samples:
    outcomes = [(r.resource, tuple(v.outcome for _, v in r.judgements)) for r in reports]
    outcomes += [(r.resource, (r.verdict.outcome,)) for r in (plans[0].results if plans else ())]
    samples: _Samples = defaultdict(list)
    for ref, said in outcomes:
        if found := lookups.catalog().for_kind(ref.api_version, ref.kind):
            alike = samples[found, said]
            alike += [ref] if len(alike) < _SAMPLES_PER_OUTCOME and ref not in alike else []
    return samples


class _Varied(NamedTuple):
    type: ResourceType
    # Its name says how it was varied.
    ref: Ref
    resource: Json


def _varied(samples: _Samples, policies: list[Policy], lookups: Lookups) -> Iterator[_Varied]:
    # A made-up image would be asked for in somebody's registry.
    if any(each.info.kind.endswith("ImageValidatingPolicy") for each in policies):
        return
    variations = Variations([each.document for each in policies])
    for found, ref in dict.fromkeys((key[0], ref) for key, refs in samples.items() for ref in refs):
        if resource := lookups.cluster.get(found, ref.namespace, ref.name):
            for number, (how, varied) in enumerate(variations.of(resource), 1):
                yield _Varied(found, ref._replace(name=f"{ref.name} (#{number}: {how})"), varied)


def _compare_variations(
    sides: Sequence[list[Policy]], varied: list[_Varied], lookups: Lookups
) -> Comparison:
    old, new = (list(_judged(each, varied, lookups)) for each in sides)
    plans = None
    if any(each.plan_rules for each in sides[0]):
        plans = _plans(sides, Lookups(FileCluster.of(map(_renamed, varied))), "")
    return compare(old, new, old_policies=sides[0], new_policies=sides[1], plans=plans)


def _judged(policies: list[Policy], varied: list[_Varied], lookups: Lookups) -> Iterator[Report]:
    judges: dict[ResourceType, tuple[list[Policy], Scanner]] = {}
    for found, ref, resource in varied:
        if found not in judges:
            chosen = [each for each in policies if each.scans(found)]
            judges[found] = chosen, Scanner(chosen, found, lookups, PolicyGaps())
        chosen, scanner = judges[found]
        answers = zip(chosen, scanner.judge(resource, ref_of(resource)).verdicts, strict=True)
        yield Report(ref, "", tuple((p.info, each) for p, given in answers for each in given or ()))


def _renamed(varied: _Varied) -> Json:
    """A plan tells objects apart by name."""
    name = re.sub(r"[^a-z0-9.]+", "-", varied.ref.name.lower()).strip("-")
    return varied.resource | {"metadata": varied.resource["metadata"] | {"name": name}}
