"""What an API server would make of a change, for a plan over files, which has none to ask."""

from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import msgspec

from backscan.apirules.networkpolicy.strategy import NetworkPolicyStrategy, is_network_policy
from backscan.apirules.strategy import InvalidError, create
from backscan.objects import Json, group_of
from backscan.text import bounded
from backscan.values.equality import json_equal


class Foresight(NamedTuple):
    """Each part is empty where nothing is foreseen."""

    # Why the server would refuse the whole change.
    refusal: str = ""
    # What the server would leave out of a change that it accepts.
    dropped: str = ""
    # The server's warnings that the change brings about.
    warnings: tuple[str, ...] = ()


def foresee(before: Json, after: Json, subresources: Collection[str] = ()) -> Foresight:
    """`subresources` are those that the change goes through, such as "status"."""
    edits_status = not json_equal(before.get("status") or {}, after.get("status") or {})
    through_status = "status" in subresources
    if not is_network_policy(before):
        return Foresight(
            dropped=_why_dropped(before) if edits_status and not through_status else ""
        )
    if edits_status and through_status:
        return Foresight(refusal="status: a NetworkPolicy has no status subresource")
    strategy = NetworkPolicyStrategy()
    known = set(strategy.warnings(before))
    return Foresight(
        refusal=_refusal(strategy, before, after),
        dropped="status: a NetworkPolicy has no status" if edits_status else "",
        warnings=tuple(
            bounded(str(warning))
            for warning in strategy.warnings(after)
            if warning not in known and warning.field != "status"
        ),
    )


def foresee_creation(content: Json, name: str) -> Foresight:
    if not is_network_policy(content):
        return Foresight()
    return _foresee_network_policy(msgspec.json.encode(content), name)


@lru_cache(maxsize=256)
def _foresee_network_policy(encoded: bytes, name: str) -> Foresight:
    """One rule often gives thousands of namespaces the same one."""
    strategy, policy = NetworkPolicyStrategy(), msgspec.json.decode(encoded)
    policy["metadata"] = policy.get("metadata", {}) | {"name": name, "namespace": "default"}
    try:
        create(strategy, policy)
    except InvalidError as error:
        return Foresight(refusal=bounded("; ".join(map(str, error.problems))))
    return Foresight(warnings=tuple(bounded(str(each)) for each in strategy.warnings(policy)))


def _why_dropped(resource: Json) -> str:
    reason = "status: the server ignores it in a write to the object itself"
    group = group_of(resource)
    if "." in group and not group.endswith(".k8s.io"):
        reason += ", unless the kind's definition has no status subresource"
    return f"{reason}; target {resource['kind']}/status instead"


def _refusal(strategy: NetworkPolicyStrategy, before: Json, after: Json) -> str:
    # A file can hold what no server would store, and the change may be what repairs it.
    stored = strategy.legible_part(before)
    try:
        problems = list(strategy.validate_update(stored, strategy.with_defaults(after)))
    except InvalidError as error:
        problems = list(error.problems)
    return bounded("; ".join(map(str, problems)))
