"""Tells what a document is, and which policies it names."""

from enum import StrEnum
from typing import Any, NamedTuple

from backscan.errors import PolicyError
from backscan.fields import Field
from backscan.objects import Json, dig, group_of, qualified_name

CLASSIC_GROUP = "kyverno.io"
CEL_GROUP = "policies.kyverno.io"
NATIVE_GROUP = "admissionregistration.k8s.io"
# The ttl label needs no policy, so backscan runs it as one of its own.
OWN_GROUP, TTL_KIND = "backscan", "TtlLabel"


class Role(StrEnum):
    POLICY = "policy"
    EXCEPTION = "exception"
    BINDING = "binding"
    GLOBAL_ENTRY = "global context entry"
    HEALTH = "health checks"


class DocumentKind(NamedTuple):
    role: Role
    namespaced: bool = False
    # The `source` of its results in a policy report.
    source: str = ""


def _with_namespaced_form(kind: str) -> dict[tuple[str, str], DocumentKind]:
    cluster_wide = DocumentKind(Role.POLICY, False, f"Kyverno{kind}")
    return {
        (CEL_GROUP, kind): cluster_wide,
        (CEL_GROUP, f"Namespaced{kind}"): cluster_wide._replace(namespaced=True),
    }


KINDS: dict[tuple[str, str], DocumentKind] = {
    (CLASSIC_GROUP, "ClusterPolicy"): DocumentKind(Role.POLICY, False, "kyverno"),
    (CLASSIC_GROUP, "Policy"): DocumentKind(Role.POLICY, True, "kyverno"),
    (CLASSIC_GROUP, "ClusterCleanupPolicy"): DocumentKind(Role.POLICY, False, "kyverno"),
    (CLASSIC_GROUP, "CleanupPolicy"): DocumentKind(Role.POLICY, True, "kyverno"),
    (CLASSIC_GROUP, "PolicyException"): DocumentKind(Role.EXCEPTION, True),
    (CLASSIC_GROUP, "GlobalContextEntry"): DocumentKind(Role.GLOBAL_ENTRY),
    **_with_namespaced_form("ValidatingPolicy"),
    **_with_namespaced_form("MutatingPolicy"),
    **_with_namespaced_form("GeneratingPolicy"),
    **_with_namespaced_form("ImageValidatingPolicy"),
    **_with_namespaced_form("DeletingPolicy"),
    (OWN_GROUP, TTL_KIND): DocumentKind(Role.POLICY, False, "kyverno"),
    (CEL_GROUP, "PolicyException"): DocumentKind(Role.EXCEPTION, True),
    **{
        (NATIVE_GROUP, kind + suffix): DocumentKind(role, False, kind)
        for kind in ("ValidatingAdmissionPolicy", "MutatingAdmissionPolicy")
        for suffix, role in (("", Role.POLICY), ("Binding", Role.BINDING))
    },
}


class DocumentKey(NamedTuple):
    """Names a document. The group tells the two kinds of PolicyException apart."""

    group: str
    kind: str
    namespace: str
    name: str

    @property
    def qualified_name(self) -> str:
        return qualified_name(self.namespace, self.name)

    @property
    def role(self) -> Role:
        # Health checks are the one document that is no Kubernetes kind.
        kind = KINDS.get((self.group, self.kind))
        return kind.role if kind else Role.HEALTH

    @property
    def is_only_for_plans(self) -> bool:
        """False for a classic policy, whose rules decide."""
        is_writing = any(each in self.kind for each in ("Mutating", "Generating", TTL_KIND))
        return is_writing or cleans_up(self.kind)

    def __str__(self) -> str:
        return f"{self.kind} {self.qualified_name}"


def cleans_up(kind: str) -> bool:
    return kind.endswith(("CleanupPolicy", "DeletingPolicy"))


def kind_of(body: Any) -> DocumentKind | None:
    """None for a document that is no policy and no companion of one. Near misses are refused."""
    group, kind = group_of(body), str(dig(body, "kind") or "")
    if known := KINDS.get((group, kind)):
        return known
    if group in (CLASSIC_GROUP, CEL_GROUP):
        choices = ", ".join(name for each, name in KINDS if each == group)
        raise PolicyError(f"{group} has no kind {kind!r}", field="kind", remedy=f"use {choices}")
    groups = [each for each, name in KINDS if name == kind]
    # Other projects have kinds of the same names, always in a dotted group of their own.
    if groups and "." not in group:
        remedy = f"give the group and version, such as {groups[0]}/v1"
        raise PolicyError(f"is missing or wrong for a {kind}", field="apiVersion", remedy=remedy)
    return None


def key_of(body: Json) -> DocumentKey:
    metadata = Field(body)["metadata"]
    name = metadata["name"].required().text()
    return DocumentKey(group_of(body), body["kind"], metadata["namespace"].text(), name)


def placed(body: Json, kind: DocumentKind) -> Json:
    """The document with the namespace that the API server would give it."""
    metadata = dict(Field(body)["metadata"].mapping())
    namespace = metadata.pop("namespace", None) or "default"
    return body | {"metadata": metadata | ({"namespace": namespace} if kind.namespaced else {})}


def references(companion: Json) -> list[tuple[str, str]]:
    """The (kind, name) of each policy that an exception or a binding names. Classic exceptions
    give no kind."""
    spec = Field(companion)["spec"]
    key = key_of(companion)
    if key.role is Role.BINDING:
        return [(key.kind.removesuffix("Binding"), spec["policyName"].text())]
    if key.group == CLASSIC_GROUP:
        return [("", entry["policyName"].text()) for entry in spec["exceptions"].elements()]
    return [(ref["kind"].text(), ref["name"].text()) for ref in spec["policyRefs"].elements()]


def references_to(policy: DocumentKey) -> set[tuple[str, str]]:
    """Every reference that means this policy."""
    if policy.group == CLASSIC_GROUP:
        return {("", policy.qualified_name)}
    return {(policy.kind, policy.name), (policy.kind, policy.qualified_name)}
