"""Lets objects share the verdicts of policies that cannot tell them apart.

One key over what all the policies read serves sibling Pods, a controller and its ReplicaSets, and
the same object in a later scan. An object with a new key still shares the verdicts of each policy
in whose own read set it is like an earlier object.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256

from backscan.cluster.catalog import ResourceType
from backscan.digests import digest_of
from backscan.engine.scanning.container_names import add_container_names
from backscan.engine.scanning.failing_containers import add_container_lists
from backscan.engine.scanning.projection import compile_projection
from backscan.policies.compiled import Reading
from backscan.policies.policy import Policy
from backscan.results import FINDING_OUTCOMES, Outcome, Verdict
from backscan.values.read_sets import ReadSet, UnboundedReadError

# Takes an object's JSON text.
Key = Callable[[bytes], bytes]

# A policy that reads one of these would spoil the key for all the others, so it is left out of it.
_MOVING = (("status",), ("metadata", "resourceVersion"))
_INDIVIDUAL = (
    *(("metadata", name) for name in ("name", "uid", "creationTimestamp")),
    # Only if they are read whole: network plugins give each Pod some of its own.
    ("metadata", "annotations", ""),
    ("spec", "nodeName"),
    # The token's volume is named at random.
    ("spec", "volumes", "name"),
    ("spec", "containers", "volumeMounts", "name"),
)
_ALIKE = {"Deployment": "deployments", "ReplicaSet": "replicasets"}


class Sharing:
    """For policies on one type. Never for Secrets: a digest would let their values be guessed.

    A Deployment and a ReplicaSet get equal keys if both sharings have the same `all_policies`.
    """

    def __init__(
        self,
        policies: Sequence[Policy],
        resource_type: ResourceType,
        all_policies: Sequence[Policy] = (),
    ) -> None:
        self._lasting = _lasting_readings(policies, resource_type)
        self._shared = {digest: e for digest, e in self._lasting.items() if _is_common(e.reads)}
        self._type, self._all_policies = resource_type, all_policies
        self._is_templated = resource_type.group == "apps" and resource_type.kind in _ALIKE
        self._family = "" if self._is_templated else str(resource_type)

    @cached_property
    def key(self) -> Key:
        """Equal for objects that the policies with a `reading` cannot tell apart."""
        readings = [*self._shared.values()]
        for kind, plural in _ALIKE.items() if self._is_templated else ():
            if kind != self._type.kind:
                twin = replace(self._type, kind=kind, plural=plural)
                scanning = [each for each in self._all_policies if each.scans(twin)]
                lasting = _lasting_readings(scanning, twin).values()
                readings += [each for each in lasting if _is_common(each.reads)]
        return _key(self._family, readings)

    @cached_property
    def own_key(self) -> Key | None:
        """The same for the other lasting policies, which read what is an object's own."""
        own = [each for digest, each in self._lasting.items() if digest not in self._shared]
        return _key(self._family, own) if own else None

    def reading(self, policy: Policy) -> Reading | None:
        """None if its verdicts are never shared."""
        return self._shared.get(policy.digest)

    def identity(self, policy: Policy) -> str:
        """Equal for two types if the policy treats equal keys alike on both."""
        reading = self.reading(policy)
        read = reading and (reading.variant, reading.reads.outline())
        return digest_of([self._family, policy.digest, read])

    def is_lasting(self, policy: Policy, verdicts: Sequence[Verdict]) -> bool:
        reading = self._lasting.get(policy.digest)
        return reading is not None and hold(verdicts, is_worded=reading.wording is not None)


def hold(verdicts: Sequence[Verdict], *, is_worded: bool) -> bool:
    """Whether they hold for every object with the same key, which may cover a failure's wording.

    An error's words may quote anything.
    """
    own = (Outcome.ERROR,) if is_worded else FINDING_OUTCOMES
    return not any(each.outcome in own for each in verdicts)


def _key(family: str, readings: Iterable[Reading]) -> Key:
    reads = ReadSet()
    for each in readings:
        reads.include(each.reads).include(each.wording or ReadSet())
    add_container_names(reads)
    project, salt = compile_projection(reads), digest_of([family, reads.outline()]).encode()
    return lambda text: sha256(salt + project(text)).digest()[:16]


def _lasting_readings(
    policies: Iterable[Policy], resource_type: ResourceType
) -> dict[str, Reading]:
    """By the policy's digest."""
    readings = {}
    # A Namespace is selected by its own name and labels, where others are by their namespace's.
    is_apart = resource_type.is_secret or resource_type.kind == "Namespace"
    for policy in () if is_apart else policies:
        try:
            reading = policy.validation.reading_for(resource_type)
        except (UnboundedReadError, RecursionError):
            continue
        if reading and not any(reading.reads.reaches(*path) for path in _MOVING):
            add_container_lists(reading.reads, policy, resource_type)
            is_worded = reading.wording is not None and _is_common(reading.wording)
            readings[policy.digest] = reading if is_worded else reading._replace(wording=None)
    return readings


def _is_common(reads: ReadSet) -> bool:
    return not any(reads.reaches(*path) for path in (*_MOVING, *_INDIVIDUAL))
