"""Lets objects share the verdicts of policies that cannot tell them apart.

One key over what the policies read serves sibling Pods, a controller and its ReplicaSets, and the
same object in a later scan.
"""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

from msgspec.json import encode

from backscan.cluster.catalog import ResourceType
from backscan.digests import digest_of
from backscan.engine.scanning.failing_containers import add_container_names
from backscan.engine.scanning.projection import compile_projection
from backscan.objects import Json
from backscan.policies.compiled import Reading
from backscan.policies.policy import Policy
from backscan.results import FINDING_OUTCOMES, Outcome, Verdict
from backscan.values.read_sets import ReadSet, UnboundedReadError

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
_ALIKE = ("Deployment", "ReplicaSet")
_REMEMBERED_KEYS = 50_000


class Keys(NamedTuple):
    # Equal for objects that the `shared` policies cannot tell apart.
    shared: bytes
    # The same for the `lasting` policies, which also read what is an object's own.
    lasting: bytes


class Remembered(NamedTuple):
    """Per policy, the verdicts that hold without evaluating it, or None."""

    verdicts: tuple[tuple[Verdict, ...] | None, ...]
    is_complete: bool
    # They rest on the labels of the namespace, whose name is then part of the key.
    read_labels: bool


class SharedVerdicts(dict[tuple[str, bytes], Remembered]):
    """By a scanner's identity and an object's shared key. One serves a whole scan."""

    def remember(self, key: tuple[str, bytes], remembered: Remembered) -> None:
        if len(self) >= _REMEMBERED_KEYS:
            self.clear()
        self[key] = remembered


class Sharing:
    """For policies on one type. Never for Secrets: a digest would let their values be guessed."""

    def __init__(self, policies: Sequence[Policy], resource_type: ResourceType) -> None:
        self._lasting: dict[str, Reading] = {
            policy.digest: reading
            for policy in policies
            if (reading := _reading(policy, resource_type))
            and not any(reading.reads.reaches(*path) for path in _MOVING)
        }
        self._shared = {
            digest: reading
            for digest, reading in self._lasting.items()
            if not any(reading.reads.reaches(*path) for path in _INDIVIDUAL)
        }
        is_templated = resource_type.group == "apps" and resource_type.kind in _ALIKE
        self._family = "" if is_templated else str(resource_type)
        own = [e.reads for digest, e in self._lasting.items() if digest not in self._shared]
        self._shared_key = _Key([each.reads for each in self._shared.values()])
        self._own_key = _Key(own) if own else None

    def keys(self, resource: Json) -> Keys:
        shared = self._shared_key.of(resource)
        return Keys(shared, self._own_key.of(resource, shared) if self._own_key else shared)

    def identity(self, policies: Sequence[Policy]) -> str:
        """Equal for two types if these policies treat equal keys alike on both."""
        readings = ((each.digest, self._shared.get(each.digest)) for each in policies)
        return digest_of([self._family, [(digest, e and e.variant) for digest, e in readings]])

    def is_shared(self, policy: Policy, verdicts: Sequence[Verdict]) -> bool:
        return _hold(self._shared.get(policy.digest), verdicts)

    def is_lasting(self, policy: Policy, verdicts: Sequence[Verdict]) -> bool:
        return _hold(self._lasting.get(policy.digest), verdicts)


class _Key:
    def __init__(self, read_sets: Sequence[ReadSet]) -> None:
        reads = ReadSet()
        for each in read_sets:
            reads.include(each)
        self._project = compile_projection(reads)
        self._salt = digest_of(reads.outline()).encode()

    def of(self, resource: Json, more: bytes = b"") -> bytes:
        return sha256(self._salt + more + encode(self._project(resource))).digest()[:16]


def _reading(policy: Policy, resource_type: ResourceType) -> Reading | None:
    # A Namespace is selected by its own name and labels, where others are by their namespace's.
    if resource_type.is_secret or resource_type.kind == "Namespace":
        return None
    try:
        reading = policy.validation.reading_for(resource_type)
    except (UnboundedReadError, RecursionError):
        return None
    if reading:
        add_container_names(reading.reads, resource_type)
    return reading


def _hold(reading: Reading | None, verdicts: Sequence[Verdict]) -> bool:
    """An error's words may quote anything."""
    if reading is None:
        return False
    own = FINDING_OUTCOMES if reading.has_free_wording else (Outcome.ERROR,)
    return not any(each.outcome in own for each in verdicts)
