"""Compiles policies and scans with them, with no files and no database."""

from backscan import api
from backscan.compiler.policy_set import PolicySet
from backscan.files.documents import Document


def compiled(*documents, now=None):
    return PolicySet.compile(map(Document, documents), now=now)


def only_policy(*documents):
    (policy,) = compiled(*documents).policies.values()
    return policy


def validation_of(*documents):
    return only_policy(*documents).validation


def scan(documents, *objects):
    """Takes one document or a list of them."""
    listed = documents if isinstance(documents, list) else [documents]
    return api.scan(api.Policies(compiled(*listed)), objects)
