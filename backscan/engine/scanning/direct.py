"""A scan in one process that stores nothing and reuses nothing."""

from collections.abc import Iterator, Sequence
from functools import partial

from backscan.cluster.pages import Name, identify
from backscan.engine.scanning.answers import SharedAnswers
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.engine.scanning.scanner import Scanner
from backscan.engine.scanning.sharing import Sharing
from backscan.errors import ForbiddenError
from backscan.lookups.lookups import Lookups
from backscan.policies.needed_kinds import other_versions, scanned_types
from backscan.policies.policy import Policy
from backscan.policies.unserved_kinds import unknown_kinds
from backscan.registry.rounds import judge_all
from backscan.results import Report


def scan_directly(
    policies: Sequence[Policy], lookups: Lookups, namespace: str = ""
) -> Iterator[Report]:
    """What could not be read is in `lookups.gaps` once the last report has been taken."""
    catalog, met, shared = lookups.catalog(), PolicyGaps(), SharedAnswers()
    gaps = {gap for each in policies for gap in unknown_kinds(each.validation.kinds, catalog)}
    for resource_type, chosen in scanned_types(policies, catalog).items():
        if namespace and not resource_type.namespaced:
            continue
        versions = other_versions(chosen, resource_type, catalog)
        sharing = Sharing(chosen, resource_type, policies)
        scanner = Scanner(chosen, resource_type, lookups, met, versions, sharing, shared)
        try:
            for page in lookups.cluster.pages(resource_type, namespace):
                report, names = partial(_report, scanner, chosen), identify(resource_type, page)
                yield from judge_all(
                    lookups.given_registries, report, [*zip(page, names, strict=True)]
                )
        except ForbiddenError as error:
            gaps.add(str(error))
    lookups.gaps.update(gaps, *met.take().values())


def _report(scanner: Scanner, policies: Sequence[Policy], named: tuple[bytes, Name]) -> Report:
    text, (ref, uid) = named
    answers = zip(policies, scanner.judge_text(text, ref).verdicts, strict=True)
    said = tuple((policy.info, each) for policy, given in answers for each in given or ())
    return Report(ref, uid, said)
