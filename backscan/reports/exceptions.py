"""Exceptions that waive today's failures for a while, to adopt a policy without noise."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from backscan.digests import digest_of
from backscan.objects import Json, Ref
from backscan.policies.policy import Policy
from backscan.policies.roles import CEL_GROUP, CLASSIC_GROUP, DocumentKey, key_of
from backscan.policies.ttl import TTL_LABEL
from backscan.results import Outcome, Report
from backscan.values.wildcards import has_wildcard

# Even the longest names then stay within the limit on an expression's size.
_NAMES_PER_EXCEPTION = 250


class _Group(NamedTuple):
    """Failures that differ only in the object's name."""

    policy: DocumentKey
    rule: str
    objects: Ref


def exceptions_for(
    reports: Iterable[Report], policies: Iterable[Policy], expires: datetime
) -> list[Json]:
    """Waives each `fail` and `warn` of these policies, by object and rule. An `error` stays."""
    keys = {policy.info[:3]: key_of(policy.document) for policy in policies}
    failing: dict[_Group, set[str]] = defaultdict(set)
    for resource, _, judgements in reports:
        for info, verdict in judgements:
            if verdict.outcome in (Outcome.FAIL, Outcome.WARN) and info[:3] in keys:
                group = _Group(keys[info[:3]], verdict.rule, resource._replace(name=""))
                failing[group].add(resource.name)
    ordered = ((group, sorted(failing[group])) for group in sorted(failing))
    return [
        _exception(group, names[start : start + _NAMES_PER_EXCEPTION], expires.astimezone(UTC))
        for group, names in ordered
        for start in range(0, len(names), _NAMES_PER_EXCEPTION)
    ]


def _exception(group: _Group, names: list[str], expires: datetime) -> Json:
    expiry = f"{expires:%Y-%m-%dT%H:%M:%SZ}"
    stem = re.sub("[^a-z0-9]+", "-", f"{group.policy.name[:36]}-{group.objects.kind[:14]}".lower())
    metadata: Json = {
        "name": f"{stem.strip('-')}-{digest_of([group, names, expiry])[:10]}",
        "namespace": group.objects.namespace or "default",
    }
    if group.policy.group == CLASSIC_GROUP:
        # This kind has no field for it, and a label's value cannot hold a colon.
        metadata["labels"] = {TTL_LABEL: expiry.replace(":", "")}
        version, spec = f"{CLASSIC_GROUP}/v2", _classic_spec(group, names)
    else:
        version, spec = f"{CEL_GROUP}/v1", {"expiresAt": expiry} | _cel_spec(group, names)
    return {"apiVersion": version, "kind": "PolicyException", "metadata": metadata, "spec": spec}


def _classic_spec(group: _Group, names: list[str]) -> Json:
    objects = group.objects
    resources = {"kinds": [f"{objects.api_version}/{objects.kind}"], "names": names}
    if objects.namespace:
        resources["namespaces"] = [objects.namespace]
    conditions: list[Json] = []
    if not objects.group:
        # `v1/Service` also means a Service of any other group.
        conditions.append(_condition("request.object.apiVersion", [objects.api_version]))
    if any(map(has_wildcard, names)):
        # Nothing escapes a wildcard, in a match or in a condition.
        hashes = [hashlib.sha256(name.encode()).hexdigest() for name in names]
        conditions.append(_condition("sha256(request.object.metadata.name)", hashes))
    return {
        "exceptions": [{"policyName": group.policy.qualified_name, "ruleNames": [group.rule]}],
        "match": {"any": [{"resources": resources}]},
    } | ({"conditions": {"all": conditions}} if conditions else {})


def _condition(query: str, values: list[str]) -> Json:
    return {"key": f"{{{{ {query} }}}}", "operator": "AnyIn", "value": values}


def _cel_spec(group: _Group, names: list[str]) -> Json:
    api_version, kind, namespace, _ = map(_literal, group.objects)
    conditions = {
        "kind": f"object.apiVersion == {api_version} && object.kind == {kind}",
        "name": f"object.metadata.name in {_literal(names)}",
    }
    if group.objects.namespace:
        conditions["namespace"] = f"object.metadata.?namespace.orValue('') == {namespace}"
    return {
        "policyRefs": [{"kind": group.policy.kind, "name": group.policy.name}],
        "matchConditions": [
            {"name": name, "expression": text} for name, text in conditions.items()
        ],
    }


def _literal(value: str | list[str]) -> str:
    # JSON is CEL, except for the surrogate pairs with which it would escape emoji.
    return json.dumps(value, ensure_ascii=False)
