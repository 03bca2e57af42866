"""A job's key is the same in every run. It stands for one policy's scanning, or its mutating."""

from backscan.digests import digest_of
from backscan.policies.roles import DocumentKey
from backscan.results import PolicyInfo
from backscan_models.tables.runs import Action


def job_key_of(action: str, policy: DocumentKey | PolicyInfo) -> str:
    return digest_of([action, policy.kind, policy.namespace, policy.name])[:20]


HEALTH_JOB = job_key_of(Action.HEALTH, DocumentKey("", "", "", ""))
