"""The parts of a converted document that lie outside its rule: name, metadata and settings."""

import re
from datetime import UTC

from backscan.compiler.documents import expiry_of
from backscan.convert.rules.drafts import Draft, reads_user
from backscan.digests import digest_of
from backscan.engine.classic.autogen import CONTROLLERS_ANNOTATION
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.origin import SOURCE_ANNOTATION, SourceRule
from backscan.policies.roles import CEL_GROUP
from backscan.policies.ttl import TTL_LABEL

API_VERSION = f"{CEL_GROUP}/v1"
UNPROVEN_ANNOTATION = "backscan.io/unproven"
_NEEDS_USER = "it depends on the requesting user, so no scan can prove it"
# Kyverno puts a policy's name into labels.
_LONGEST_NAME = 63
_OUTDATED = (
    CONTROLLERS_ANNOTATION,
    "kubectl.kubernetes.io/last-applied-configuration",
    "kyverno.io/kubernetes-version",
    "kyverno.io/kyverno-version",
    "policies.kyverno.io/minversion",
)
_FIRST = ("validationActions", "schedule", "evaluation", "failurePolicy", "webhookConfiguration")
_WITH_AUTOGEN = ("ValidatingPolicy", "MutatingPolicy", "ImageValidatingPolicy")


def name_of(*parts: str) -> str:
    name = re.sub("[^a-z0-9.]+", "-", "-".join(filter(None, parts)).lower()).strip("-.")
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[: _LONGEST_NAME - 7].rstrip('-.')}-{digest_of(name)[:6]}"


def metadata_of(original: Json, name: str, annotations: Json | None = None) -> Json:
    given = Field(original)["metadata"]
    kept = {k: v for k, v in given["annotations"].mapping().items() if k not in _OUTDATED}
    parts = {
        "name": name,
        "namespace": given["namespace"].value,
        "labels": given["labels"].value,
        "annotations": kept | (annotations or {}),
    }
    return {key: value for key, value in parts.items() if value}


def exception_metadata(original: Json, name: str) -> Json:
    """A time to live goes on counting from the original's creation."""
    metadata = metadata_of(original, name)
    if TTL_LABEL in metadata.get("labels", ()) and (end := expiry_of(original)):
        ttl = end.astimezone(UTC).strftime("%Y-%m-%dT%H%M%SZ")
        metadata["labels"] = metadata["labels"] | {TTL_LABEL: ttl}
    return metadata


def policy_document(draft: Draft, name: str) -> Json:
    source, spec = draft.request.source, draft.spec()
    webhook = source.spec["webhookConfiguration"]
    if draft.kind in _WITH_AUTOGEN:
        _cover_pods_exactly(draft, spec)
        if on_failure := webhook["failurePolicy"].text() or source.spec["failurePolicy"].text():
            spec["failurePolicy"] = on_failure
    if seconds := webhook["timeoutSeconds"].value or source.spec["webhookTimeoutSeconds"].value:
        spec["webhookConfiguration"] = {"timeoutSeconds": seconds}
    origin = SourceRule(source.key.qualified_name, source.name)
    annotations = {SOURCE_ANNOTATION: str(origin).rstrip("/")}
    if reads_user(spec):
        source.note(_NEEDS_USER)
        annotations[UNPROVEN_ANNOTATION] = _NEEDS_USER
        if draft.kind.endswith("ValidatingPolicy"):
            spec["evaluation"] = spec.get("evaluation", {}) | {"background": {"enabled": False}}
    return {
        "apiVersion": API_VERSION,
        "kind": f"Namespaced{draft.kind}" if source.key.namespace else draft.kind,
        "metadata": metadata_of(source.policy, name, annotations),
        "spec": {key: spec[key] for key in _FIRST if key in spec} | spec,
    }


def _cover_pods_exactly(draft: Draft, spec: Json) -> None:
    rules = spec["matchConstraints"]["resourceRules"]
    if [each["resources"] for each in rules] == [["pods"]]:
        spec["autogen"] = {"podControllers": {"controllers": []}}
    # A classic rule about Pods also sees the containers that `kubectl debug` adds.
    for rule in rules if draft.kind == "ValidatingPolicy" else ():
        if "pods" in rule["resources"] and "UPDATE" in rule["operations"]:
            rule["resources"] = list(
                dict.fromkeys(["pods", "pods/ephemeralcontainers", *rule["resources"]])
            )
