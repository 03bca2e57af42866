"""A lane is one policy's scanning, or its mutating. A run touches only its own lanes."""

from backscan.digests import digest_of
from backscan.policies.roles import DocumentKey
from backscan.results import PolicyInfo
from backscan_models.tables import Action


def lane_of(action: str, policy: DocumentKey | PolicyInfo) -> str:
    return digest_of([action, policy.kind, policy.namespace, policy.name])[:20]


HEALTH_LANE = lane_of(Action.HEALTH, DocumentKey("", "", "", ""))
