"""How an object that does not exist yet can be known to belong to a workload."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

import msgspec

from backscan.cluster.protocol import Cluster
from backscan.objects import Json, Ref, labels_of, ref_of
from backscan.workloads import placement_of

# A ReplicaSet is named after its workload and the value of this label, which its Pods have.
HASH_LABELS = {"Deployment": "pod-template-hash", "Rollout": "rollouts-pod-template-hash"}

_POD, _REPLICA_SET, _JOB = ("v1", "Pod"), ("apps/v1", "ReplicaSet"), ("batch/v1", "Job")
_POD_OWNERS = (
    *(("apps/v1", kind) for kind in ("ReplicaSet", "StatefulSet", "DaemonSet")),
    *(_JOB, ("v1", "ReplicationController")),
)


class Relation(StrEnum):
    ITSELF = "itself"
    OWNED = "owned"
    THROUGH_REPLICA_SET = "through a ReplicaSet"
    THROUGH_JOB = "through a Job"


class Member(NamedTuple):
    """The objects of one kind that are, or belong to, a workload."""

    api_version: str
    kind: str
    relation: Relation
    workload_kind: str

    @property
    def owner_kind(self) -> str:
        between = {Relation.THROUGH_REPLICA_SET: "ReplicaSet", Relation.THROUGH_JOB: "Job"}
        return between.get(self.relation, self.workload_kind)


def members_below(member: Member) -> list[Member]:
    """What is made from that member's template."""
    workload, own = member.workload_kind, member[:2]
    if workload in HASH_LABELS and own != _POD:
        pods = Member(*_POD, Relation.THROUGH_REPLICA_SET, workload)
        return [Member(*_REPLICA_SET, Relation.OWNED, workload), pods]
    if workload == "CronJob" and own != _POD:
        return [
            Member(*_JOB, Relation.OWNED, workload),
            Member(*_POD, Relation.THROUGH_JOB, workload),
        ]
    is_owner = member.relation is Relation.ITSELF and own in _POD_OWNERS
    return [Member(*_POD, Relation.OWNED, workload)] if is_owner else []


def controlled_objects(cluster: Cluster, refs: Collection[Ref]) -> dict[Ref, tuple[Member, str]]:
    """Those that a controller replaces under new names, each with the name of its workload."""
    found = {}
    for kind in (_POD, _REPLICA_SET, _JOB):
        served = cluster.catalog().for_kind(*kind)
        namespaces = {ref.namespace for ref in refs if ref[:2] == kind}
        if not served or not namespaces:
            continue
        for page in cluster.pages(served, "" if len(namespaces) > 1 else namespaces.pop()):
            for resource in map(msgspec.json.decode, page):
                if (ref := ref_of(resource)) in refs and (member := _membership(resource, ref)):
                    found[ref] = member
    return found


def _membership(resource: Json, ref: Ref) -> tuple[Member, str] | None:
    owner, kind, name, _ = placement_of(resource, ref)
    if owner is None:
        return None
    if ref[:2] != _POD:
        # Any other owner may have several, each a workload of its own.
        is_replaced = kind in HASH_LABELS or kind == "CronJob"
        return (Member(*ref[:2], Relation.OWNED, kind), name) if is_replaced else None
    for workload, label in HASH_LABELS.items():
        ending = f"-{labels_of(resource).get(label)}"
        if owner.kind == "ReplicaSet" and owner.name.endswith(ending):
            member = Member(*_POD, Relation.THROUGH_REPLICA_SET, workload)
            return member, owner.name.removesuffix(ending)
    return Member(*_POD, Relation.OWNED if kind == owner.kind else Relation.THROUGH_JOB, kind), name
