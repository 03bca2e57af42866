"""Turns what a rule has rendered or read into an object that can be created."""

from functools import lru_cache
from typing import Any

from backscan.changes.gitops import MARKS
from backscan.cluster.api_paths import is_segment
from backscan.cluster.catalog import Catalog, ResourceType
from backscan.engine.generation.ownership import LABEL_PREFIX
from backscan.errors import EvaluationError
from backscan.objects import NAME_LABEL, Json, dig, without_server_fields
from backscan.policies.compiled import KindSelector
from backscan.policies.generation_rule import Downstream
from backscan.secrets import COPY_ANNOTATIONS
from backscan.values.wildcards import wildcard_match

# On a clone these would make a GitOps tool prune it, or show the source's values.
_SOURCE_ONLY = frozenset(
    {
        *(mark for marks in MARKS.values() for mark in marks),
        *("kustomize.toolkit.fluxcd.io/namespace", "helm.toolkit.fluxcd.io/namespace"),
        *("meta.helm.sh/release-namespace", NAME_LABEL, *COPY_ANNOTATIONS),
    }
)


def kind_selector(api_version: str, kind: str) -> KindSelector:
    """Without an `api_version`, any."""
    return KindSelector(
        f"{api_version}/{kind}" if api_version else kind,
        lambda each: each.kind == kind and wildcard_match(api_version or "*", each.api_version),
    )


def type_of(catalog: Catalog, api_version: Any, kind: Any, *, has_namespace: bool) -> ResourceType:
    """Files need not define a kind for it to be generated."""
    if not (kind and isinstance(kind, str) and isinstance(api_version or "", str)):
        raise EvaluationError("a generated object needs an apiVersion and a kind")
    if found := catalog.for_kind(api_version, kind) if api_version else _only(catalog, kind):
        return found
    if catalog.is_live or not api_version:
        raise EvaluationError(f"the cluster does not serve {kind_selector(api_version, kind).text}")
    group, _, version = api_version.rpartition("/")
    return ResourceType(group, version, kind, f"{kind.lower()}s", has_namespace)


@lru_cache(maxsize=64)
def _only(catalog: Catalog, kind: str) -> ResourceType | None:
    found = [each for each in catalog.types if each.kind == kind]
    found = [each for each in found if not each.group] or found
    if len({each.group for each in found}) > 1:
        raise EvaluationError(f"several API groups have a {kind}; give the apiVersion")
    return found[0] if found else None


def placed(
    served: ResourceType, body: Json, namespace: Any, name: Any, policy_namespace: str
) -> Downstream:
    """Raises EvaluationError for a place that the object, or the policy, cannot have."""
    if not (isinstance(name, str) and is_segment(name)):
        raise EvaluationError(f"a generated {served.kind} needs a valid name")
    namespace = namespace or (policy_namespace if served.namespaced else "")
    if policy_namespace and (namespace != policy_namespace or not served.namespaced):
        raise EvaluationError(f"a policy in namespace {policy_namespace} can generate only there")
    if served.namespaced and not (isinstance(namespace, str) and is_segment(namespace)):
        raise EvaluationError(f"a generated {served.kind} needs a valid namespace")
    if namespace and not served.namespaced:
        raise EvaluationError(f"a {served.kind} cannot be generated in a namespace")
    given = body.get("metadata") or {}
    if not isinstance(given, dict) or not all(
        isinstance(given.get(each) or {}, dict) for each in ("labels", "annotations")
    ):
        raise EvaluationError("metadata, its labels and its annotations must be mappings")
    place = {"name": name} | ({"namespace": namespace} if namespace else {})
    rest = {key: value for key, value in given.items() if key not in ("name", "namespace")}
    head = {"apiVersion": served.api_version, "kind": served.kind, "metadata": place | rest}
    return Downstream(served, without_server_fields(head | body | head))


def cloned(
    served: ResourceType, source: Json, namespace: Any, name: Any, policy_namespace: str
) -> Downstream:
    metadata: Json = {}
    for field in ("labels", "annotations"):
        marks = (dig(source, "metadata", field) or {}).items()
        kept = {k: v for k, v in marks if k not in _SOURCE_ONLY and not k.startswith(LABEL_PREFIX)}
        metadata |= {field: kept} if kept else {}
    # An owner in another namespace counts as gone, and the clone would be collected at once.
    owners = dig(source, "metadata", "ownerReferences")
    if owners and (namespace or policy_namespace) == (dig(source, "metadata", "namespace") or ""):
        metadata["ownerReferences"] = owners
    clone = placed(served, source | {"metadata": metadata}, namespace, name, policy_namespace)
    return clone._replace(source=source)
