"""A scan in one process that stores nothing and reuses nothing."""

from collections.abc import Iterator, Sequence

import msgspec

from backscan.engine.scanning.scanner import Scanner
from backscan.errors import ForbiddenError
from backscan.lookups.lookups import Lookups
from backscan.objects import ref_of
from backscan.policies.needed_kinds import selected_types
from backscan.policies.policy import Policy
from backscan.results import Report


def scan_directly(
    policies: Sequence[Policy], lookups: Lookups, namespace: str = ""
) -> Iterator[Report]:
    """What cannot be listed is added to `lookups.gaps`."""
    lookups.gaps.update(lookups.catalog().gaps)
    wanted = [selected_types(policy.scans, lookups.catalog()) for policy in policies]
    for resource_type in dict.fromkeys(each for types in wanted for each in types):
        if namespace and not resource_type.namespaced:
            continue
        chosen = [p for p, types in zip(policies, wanted, strict=True) if resource_type in types]
        scanner = Scanner(chosen, resource_type, lookups)
        try:
            for page in lookups.cluster.pages(resource_type, namespace):
                for resource in map(msgspec.json.decode, page):
                    ref = ref_of(resource)
                    answers = zip(chosen, scanner.judge(resource, ref).verdicts, strict=True)
                    said = tuple((p.info, each) for p, verdicts in answers for each in verdicts)
                    yield Report(ref, str(resource["metadata"].get("uid") or ""), said)
        except ForbiddenError as error:
            lookups.gaps.add(str(error))
