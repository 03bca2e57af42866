"""Brings a generated object back in line with what its rule asks for.

What the rule sets is always restored. A field that it does not set is removed only where no
server or controller can have filled it in.
"""

from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from backscan.apirules.networkpolicy.strategy import NetworkPolicyStrategy, is_network_policy
from backscan.apirules.strategy import InvalidError
from backscan.cluster.builtin import builtin_types
from backscan.engine.generation.ownership import is_bookkeeping, refreshed
from backscan.objects import Json, dig, group_of, labels_of
from backscan.secrets import is_secret, with_encoded_string_data
from backscan.values.equality import json_equal
from backscan.values.quantities import parse_quantity

_RBAC = "rbac.authorization.k8s.io"
# Kinds with no defaults, or none but those that this module allows for.
_WITHOUT_DEFAULTS = frozenset(
    {
        *(("", kind) for kind in ("ConfigMap", "Secret", "ResourceQuota")),
        *((_RBAC, kind) for kind in ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")),
        ("networking.k8s.io", "NetworkPolicy"),
        ("policy", "PodDisruptionBudget"),
    }
)
# A clone has its source's defaults, but each of these also gets fields of its own.
_FILLED_IN = frozenset({"Service", "ServiceAccount", "PersistentVolumeClaim", "Pod", "Job"})
_DEFAULTED = (("roleRef", "apiGroup"), ("subjects", "apiGroup"))
_FREE_TEXT = ("data", "binaryData", "labels", "annotations", "matchLabels")
_QUANTITIES = frozenset({"resources", "hard", "limits", "requests", "sizeLimit", "capacity"})

# Left out, any other flag of a built-in kind means false.
_TRUE_BY_DEFAULT = ("automountServiceAccountToken", "allowPrivilegeEscalation", "hostUsers")
_ZERO_BY_DEFAULT = ("initialDelaySeconds", "minReadySeconds", "hostPort")

_Path = tuple[str, ...]


class _Manner(NamedTuple):
    # Fields that the rule does not set are removed.
    exact: bool
    # The server leaves empty values out, as it does not for a custom kind.
    omits_empty: bool


def synchronized(current: Json, wanted: Json, *, is_clone: bool, shares_fields: bool) -> Json:
    """Equal to `current` if it has not drifted."""
    wanted = _as_stored(wanted, current)
    exact = not shares_fields and _is_exact(wanted, is_clone)
    manner = _Manner(exact, omits_empty=group_of(wanted) in _builtin_groups())
    after = dict(current)
    for key, value in wanted.items():
        is_aggregated = key == "rules" and "aggregationRule" in wanted
        if key not in ("apiVersion", "kind", "metadata") and not is_aggregated:
            _restore(after, key, value, (key,), manner)
    if exact and is_clone:
        kept = {*wanted, "status", "type"}
        after = {key: value for key, value in after.items() if key in kept}
    metadata = dict(current["metadata"])
    labels = {key: value for key, value in labels_of(wanted).items() if not is_bookkeeping(key)}
    given = wanted["metadata"] | {"labels": labels | refreshed(current, wanted)}
    for key in ("labels", "annotations", "ownerReferences"):
        if given.get(key):
            _restore(metadata, key, given[key], (key,), _Manner(exact=False, omits_empty=True))
    return after | {"metadata": metadata}


@cache
def _builtin_groups() -> frozenset[str]:
    return frozenset(each.group for each in builtin_types())


def _is_exact(wanted: Json, is_clone: bool) -> bool:
    if wanted.get("type") == "kubernetes.io/service-account-token":
        return False
    if is_clone:
        return wanted["kind"] not in _FILLED_IN
    return (group_of(wanted), wanted["kind"]) in _WITHOUT_DEFAULTS


def _as_stored(wanted: Json, current: Json) -> Json:
    """In the form that a server gives it, unless `current` is from a file and lacks that form."""
    if is_secret(wanted) and "stringData" not in current:
        return with_encoded_string_data(wanted)
    if is_network_policy(wanted) and dig(current, "spec", "policyTypes"):
        with suppress(InvalidError):
            strategy = NetworkPolicyStrategy()
            stored, found = (strategy.with_defaults(each)["spec"] for each in (wanted, current))
            if json_equal(stored, found):
                return wanted | {"spec": current["spec"]}
            if json_equal(found, current["spec"]):
                return wanted | {"spec": stored}
    return wanted


def _restore(parent: Json, key: str, wanted: Any, path: _Path, manner: _Manner) -> None:
    if key in parent and wanted is not None:
        parent[key] = _merged(parent[key], wanted, path, manner)
    elif wanted is not None and not (manner.omits_empty and _is_left_out(wanted, path)):
        parent[key] = wanted


def _is_left_out(value: Any, path: _Path) -> bool:
    """Whether a server would not store it."""
    if value is False:
        return path[-1] not in _TRUE_BY_DEFAULT
    if value == 0:
        return path[-1] in _ZERO_BY_DEFAULT
    if value == "":
        return not any(step in _FREE_TEXT for step in path[-2:-1])
    return value == [] or (value == {} and (len(path) == 1 or path[-1] in _FREE_TEXT))


def _merged(current: Any, wanted: Any, path: _Path, manner: _Manner) -> Any:
    if isinstance(current, dict) and isinstance(wanted, dict):
        merged = {
            key: value
            for key, value in current.items()
            if not manner.exact or key in wanted or (*path, key) in _DEFAULTED
        }
        for key, value in wanted.items():
            _restore(merged, key, value, (*path, key), manner)
        return merged
    if isinstance(current, list) and isinstance(wanted, list):
        return [_element(current, at, each, path, manner) for at, each in enumerate(wanted)]
    return current if _is_same_quantity(current, wanted, path) else wanted


def _element(current: list[Any], position: int, wanted: Any, path: _Path, manner: _Manner) -> Any:
    """An element that already says the same is kept, with its defaults. No other is merged into."""
    for each in (*current[position : position + 1], *current):
        if json_equal(_merged(each, wanted, path, manner), each):
            return each
    return wanted


def _is_same_quantity(current: Any, wanted: Any, path: _Path) -> bool:
    if path[0] in _FREE_TEXT or _QUANTITIES.isdisjoint(path):
        return False
    quantity = parse_quantity(str(current))
    return quantity is not None and quantity == parse_quantity(str(wanted))
