"""Exceptions that waive today's failures for a while, to adopt a policy without noise."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from backscan.digests import digest_of
from backscan.objects import Json, Ref
from backscan.policies.policy import Policy
from backscan.policies.roles import CEL_GROUP, CLASSIC_GROUP, DocumentKey, key_of
from backscan.policies.ttl import TTL_LABEL
from backscan.policies.waivers import REASON_ANNOTATION
from backscan.problems import AUTOGEN_PREFIXES, written_rule
from backscan.reports.workload_members import (
    HASH_LABELS,
    Member,
    Relation,
    members_below,
)
from backscan.results import Outcome, Report
from backscan.values.wildcards import has_wildcard

# Even the longest names then stay within the limit on an expression's size.
_NAMES_PER_EXCEPTION = 100
_LONGEST_RULE_NAME = 63
# Kyverno cannot tell a count in braces from the end of a variable.
_SCHEDULED_TIME = "-" + "[0-9]" * 8 + "$"
_CONTROLLER = "(request.object.metadata.ownerReferences || `[]`)[?controller].{} | [0] || ''"


class _Group(NamedTuple):
    """Failures that differ only in the name of their workload."""

    policy: DocumentKey
    rules: tuple[str, ...]
    namespace: str
    members: tuple[Member, ...]


def exceptions_for(
    reports: Iterable[Report],
    policies: Iterable[Policy],
    expires: datetime,
    controlled: Mapping[Ref, tuple[Member, str]],
    reason: str = "",
) -> list[Json]:
    """Waives each `fail` and `warn` of these policies, by workload and rule. An `error` stays.

    `controlled` has the objects that a controller will replace, each with its workload's name.
    """
    by_name = {policy.info[:3]: policy for policy in policies}
    # By policy, written rule, namespace, and the workload's kind and name.
    failing: dict[tuple[DocumentKey, str, str, str, str], tuple[set[str], set[Member]]] = {}
    for ref, _, judgements in reports:
        alone = Member(ref.api_version, ref.kind, Relation.ITSELF, ref.kind), ref.name
        member, name = controlled.get(ref, alone)
        for info, (rule, outcome, *_) in judgements:
            if outcome in (Outcome.FAIL, Outcome.WARN) and (policy := by_name.get(info[:3])):
                key = key_of(policy.document), written_rule(rule), ref.namespace
                rules, members = failing.setdefault(
                    (*key, member.workload_kind, name), (set(), set())
                )
                rules.add(rule)
                members.add(member)
                # What a controller's template breaks, all that is made from it will break too.
                if rule != written_rule(rule) or (not rule and policy.validation.autogen):
                    below = members_below(member)
                    members.update(below)
                    rules.update(_with_autogen(policy, rule) if below else ())
    groups: dict[_Group, list[str]] = defaultdict(list)
    for (policy_key, _, namespace, _, name), (rules, members) in sorted(failing.items()):
        group = _Group(policy_key, tuple(sorted(rules)), namespace, tuple(sorted(members)))
        groups[group].append(name)
    return [
        _exception(group, names[at : at + _NAMES_PER_EXCEPTION], expires.astimezone(UTC), reason)
        for group, names in sorted(groups.items())
        for at in range(0, len(names), _NAMES_PER_EXCEPTION)
    ]


def _with_autogen(policy: Policy, generated: str) -> list[str]:
    """The rule that a generated one was made from, and its copy for ordinary controllers."""
    for rule in policy.document["spec"].get("rules") or ():
        copies = [(prefix + rule["name"])[:_LONGEST_RULE_NAME] for prefix in AUTOGEN_PREFIXES]
        if generated in copies:
            return [rule["name"], copies[-1]]
    return []


def _exception(group: _Group, names: list[str], expires: datetime, reason: str) -> Json:
    # No released Kyverno has a field for it in both kinds, and a label's value cannot hold a colon.
    expiry = f"{expires:%Y-%m-%dT%H%M%SZ}"
    kind = group.members[0].workload_kind
    stem = re.sub("[^a-z0-9]+", "-", f"{group.policy.name[:36]}-{kind[:14]}".lower())
    metadata = {
        "name": f"{stem.strip('-')}-{digest_of([group, names, expiry])[:10]}",
        "namespace": group.namespace or "default",
        "labels": {TTL_LABEL: expiry},
    } | ({"annotations": {REASON_ANNOTATION: reason}} if reason else {})
    if group.policy.group == CLASSIC_GROUP:
        version, spec = f"{CLASSIC_GROUP}/v2", _classic_spec(group, names)
    else:
        version, spec = f"{CEL_GROUP}/v1", _cel_spec(group, names)
    return {"apiVersion": version, "kind": "PolicyException", "metadata": metadata, "spec": spec}


def _classic_spec(group: _Group, names: list[str]) -> Json:
    kinds = [f"{each.api_version}/{each.kind}" for each in group.members]
    resources = {"kinds": list(dict.fromkeys(kinds))}
    if group.namespace:
        resources["namespaces"] = [group.namespace]
    conditions: dict[str, list[Json]] = defaultdict(list)
    if any("/" not in each.api_version for each in group.members):
        # `v1/Service` also means a Service of any other group.
        versions = list(dict.fromkeys(each.api_version for each in group.members))
        conditions["all"].append(_condition("{{ request.object.apiVersion }}", versions))
    if [each.relation for each in group.members] != [Relation.ITSELF]:
        conditions["any"] = [_classic_membership(each, names) for each in group.members]
    else:
        resources["names"] = names
        if any(map(has_wildcard, names)):
            # Nothing escapes a wildcard, in a match or in a condition.
            hashes = [hashlib.sha256(name.encode()).hexdigest() for name in names]
            conditions["all"].append(
                _condition("{{ sha256(request.object.metadata.name) }}", hashes)
            )
    return {
        "exceptions": [{"policyName": group.policy.qualified_name, "ruleNames": [*group.rules]}],
        "match": {"any": [{"resources": resources}]},
    } | ({"conditions": dict(conditions)} if conditions else {})


def _classic_membership(member: Member, names: list[str]) -> Json:
    if member.relation is Relation.ITSELF:
        key = "{{ request.object.kind }} {{ request.object.metadata.name }}"
        return _condition(key, [f"{member.kind} {name}" for name in names])
    owner, ending = _CONTROLLER.format("name"), ""
    if member.relation is Relation.THROUGH_REPLICA_SET:
        label = HASH_LABELS[member.workload_kind]
        ending = f"-{{{{ request.object.metadata.labels.\"{label}\" || '' }}}}"
    elif member.relation is Relation.THROUGH_JOB:
        # No name has capitals, so only a scheduled Job's can come out like this.
        owner, ending = f"regex_replace_all('{_SCHEDULED_TIME}', {owner}, '-TIME')", "-TIME"
    key = (
        f"{{{{ request.object.kind }}}} of {{{{ {_CONTROLLER.format('kind')} }}}} {{{{ {owner} }}}}"
    )
    return _condition(key, [f"{member.kind} of {member.owner_kind} {e}{ending}" for e in names])


def _condition(key: str, values: list[str]) -> Json:
    return {"key": key, "operator": "AnyIn", "value": values}


def _cel_spec(group: _Group, names: list[str]) -> Json:
    tests = [_cel_membership(each, _literal(names)) for each in group.members]
    conditions = {"workload": " ||\n".join(f"({e})" for e in tests) if tests[1:] else tests[0]}
    if group.namespace:
        namespace = _literal(group.namespace)
        conditions["namespace"] = f"object.metadata.?namespace.orValue('') == {namespace}"
    return {
        "policyRefs": [{"kind": group.policy.kind, "name": group.policy.name}],
        "matchConditions": [
            {"name": name, "expression": text} for name, text in conditions.items()
        ],
    }


def _cel_membership(member: Member, names: str) -> str:
    api_version, kind = _literal(member.api_version), _literal(member.kind)
    is_of_kind = f"object.apiVersion == {api_version} && object.kind == {kind}"
    if member.relation is Relation.ITSELF:
        return f"{is_of_kind} && object.metadata.?name.orValue('') in {names}"
    is_named = f"o.name in {names}"
    if member.relation is Relation.THROUGH_REPLICA_SET:
        label = f"object.metadata.?labels[?'{HASH_LABELS[member.workload_kind]}'].orValue('')"
        is_named = f"{names}.exists(n, o.name == n + '-' + {label})"
    elif member.relation is Relation.THROUGH_JOB:
        is_scheduled = f"o.name.matches('.{_SCHEDULED_TIME}')"
        is_named = f"{is_scheduled} && o.name.substring(0, size(o.name) - 9) in {names}"
    return (
        f"{is_of_kind} && object.metadata.?ownerReferences.orValue([]).exists(o,"
        f" o.?controller.orValue(false) && o.kind == {_literal(member.owner_kind)} && {is_named})"
    )


def _literal(value: str | list[str]) -> str:
    # JSON is CEL, except for the surrogate pairs with which it would escape emoji.
    return json.dumps(value, ensure_ascii=False)
