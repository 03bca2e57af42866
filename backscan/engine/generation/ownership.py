"""Kyverno's labels: the only record of who generated an object, for what and from what."""

from functools import lru_cache
from typing import NamedTuple

from backscan.changes.change import Cause
from backscan.digests import digest_of
from backscan.objects import Json, dig, labels_of, ref_of
from backscan.values.names import label_value_faults

LABEL_PREFIX = "generate.kyverno.io/"
TRIGGER, SOURCE = "trigger", "source"

_POLICY, _POLICY_NAMESPACE, _RULE = (
    LABEL_PREFIX + name for name in ("policy-name", "policy-namespace", "rule-name")
)
_MANAGED_BY = "app.kubernetes.io/managed-by"


class Origin(NamedTuple):
    """What labels say of a trigger or a source. Kyverno leaves out some parts: those are empty."""

    group: str
    kind: str
    namespace: str
    # As a label has it.
    name: str
    uid: str


def labelled(resource: Json, cause: Cause, trigger: Json, source: Json | None) -> Json:
    labels = labels_of(resource) | {
        _MANAGED_BY: "kyverno",
        _POLICY: label_value(cause.policy.name),
        _POLICY_NAMESPACE: cause.policy.namespace,
        **({_RULE: label_value(cause.rule)} if cause.rule else {}),
        **_origin_labels(TRIGGER, trigger),
        **(_origin_labels(SOURCE, source) if source else {}),
    }
    return resource | {"metadata": resource["metadata"] | {"labels": labels}}


def is_made_by(resource: Json, cause: Cause) -> bool:
    labels, policy = labels_of(resource), cause.policy
    # Kyverno does not record a GeneratingPolicy's namespace, nor a rule, for it has none.
    unrecorded = "" if cause.rule else policy.namespace
    return (
        labels.get(_POLICY) == label_value(policy.name)
        and labels.get(_POLICY_NAMESPACE, unrecorded) == policy.namespace
        and labels.get(_RULE, "") == label_value(cause.rule)
    )


def has_same_maker(resource: Json, other: Json) -> bool:
    mine, theirs = labels_of(resource), labels_of(other)
    return all(
        mine.get(each, "") == theirs.get(each, "") for each in (_POLICY, _POLICY_NAMESPACE, _RULE)
    )


def origin_of(resource: Json, role: str) -> Origin:
    labels = labels_of(resource)
    return Origin(*(str(labels.get(f"{LABEL_PREFIX}{role}-{e}") or "") for e in Origin._fields))


def is_origin(origin: Origin, resource: Json) -> bool:
    """By its uid, or by its name: a restore from a backup gives everything a new uid."""
    if origin.uid and origin.uid == dig(resource, "metadata", "uid"):
        return True
    ref = ref_of(resource)
    return origin.name == label_value(ref.name) and ref.namespace in ("", origin.namespace)


def is_bookkeeping(label: str) -> bool:
    return label == _MANAGED_BY or label.startswith(LABEL_PREFIX)


def content_of(resource: Json) -> Json:
    """A generated object without its name, its namespace and the labels that say who made it."""
    labels = {key: each for key, each in labels_of(resource).items() if not is_bookkeeping(key)}
    given = resource["metadata"] | {"labels": labels, "name": "", "namespace": ""}
    metadata = {key: each for key, each in given.items() if each}
    return {k: v for k, v in (resource | {"metadata": metadata}).items() if v or k != "metadata"}


def refreshed(current: Json, wanted: Json) -> dict[str, str]:
    """The labels to set on `current` because its trigger or source is now another object."""
    labels: dict[str, str] = {}
    for role in (TRIGGER, SOURCE):
        old, new = origin_of(current, role), origin_of(wanted, role)
        prefix = f"{LABEL_PREFIX}{role}-"
        if old.uid and new.uid and old.uid != new.uid:
            labels |= {k: v for k, v in labels_of(wanted).items() if k.startswith(prefix)}
    return labels


@lru_cache(maxsize=1024)
def label_value(name: str) -> str:
    """A name that no label can hold is replaced by its digest."""
    return digest_of(name) if any(label_value_faults(name)) else name


def _origin_labels(role: str, resource: Json) -> dict[str, str]:
    ref = ref_of(resource)
    parts = {
        "group": ref.group,
        "version": ref.api_version.rpartition("/")[2],
        "kind": ref.kind,
        "namespace": ref.namespace,
        "name": label_value(ref.name),
        "uid": str(dig(resource, "metadata", "uid") or ""),
    }
    return {f"{LABEL_PREFIX}{role}-{part}": value for part, value in parts.items()}
