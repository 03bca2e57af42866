"""The request that a suite makes of one policy about one object."""

from typing import NamedTuple

from backscan.cluster.catalog import ResourceType
from backscan.objects import Json, Ref, dig
from backscan.policies.admission import OPERATIONS, AdmissionRequest, overlaid
from backscan.suites.suite import Suite

_PAYLOADS = ResourceType("", "", "JSON", "", namespaced=False)


class Submission(NamedTuple):
    request: AdmissionRequest
    # The object, with what the suite's values add to it. In a DELETE it is the old one.
    resource: Json
    # For a subresource, its parent's.
    type: ResourceType


def submission_of(
    suite: Suite, policy: str, ref: Ref, resource: Json, operation: str
) -> Submission:
    """`operation` is empty where the suite's values decide."""
    if ref in suite.payloads:
        return Submission(AdmissionRequest(mode="JSON"), resource, _PAYLOADS)
    variables = suite.values.variables(policy, ref.name)
    if operation:
        variables = overlaid(variables, {"request": {"operation": operation}})
    stated = dig(variables, "request", "operation")
    operation = stated if stated in OPERATIONS else "CREATE"
    original = suite.resources[ref]
    old = _with_values(original, variables, "oldObject")
    resource = old if operation == "DELETE" else _with_values(resource, variables, "object")
    own = served = suite.kinds.type_of(original)
    subresource = suite.values.subresources.get((ref.api_version, ref.kind))
    if subresource:
        parent = subresource.parent
        served = suite.cluster.catalog().for_kind(parent.api_version, parent.kind) or parent
    name = subresource.name if subresource else ""
    kind = {"group": own.group, "version": own.version, "kind": own.kind}
    address = {"group": served.group, "version": served.version, "resource": served.plural}
    fields = {
        **{"kind": kind, "requestKind": kind, "resource": address, "requestResource": address},
        **({"subResource": name, "requestSubResource": name} if name else {}),
        **{"name": ref.name, "operation": operation, "dryRun": False},
        "userInfo": suite.user.info if suite.user else {},
    }
    # A CEL policy has no such variables, but its request is the same one.
    given = variables["request"] if isinstance(variables.get("request"), dict) else {}
    others = {key: value for key, value in given.items() if key not in ("object", "oldObject")}
    request = AdmissionRequest(
        operation=operation,
        subresource=name,
        user=suite.user,
        fields=overlaid(fields, others),
        old_object=old if operation in ("UPDATE", "DELETE") else None,
        variables=variables,
        rule_values=suite.values.of_rules(policy),
        idle_sources=_idle_sources(suite),
    )
    return Submission(request, resource, served)


def _with_values(resource: Json, variables: Json, name: str) -> Json:
    given = dig(variables, "request", name)
    return overlaid(resource, given) if isinstance(given, dict) else resource


def _idle_sources(suite: Suite) -> frozenset[str]:
    """A cluster that the suite does not describe must not read as an empty one."""
    if suite.describes_cluster:
        return frozenset()
    return frozenset({"configMap"} if suite.mocks.responses else {"configMap", "apiCall"})
