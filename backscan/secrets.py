"""Stand-ins for Secrets, to work out what may be said about them."""

import base64
from typing import Any

from backscan.objects import Json, dig

MASK = "***"
WITHHELD = "details are withheld because they could quote a Secret"
VALUE_FIELDS = ("data", "stringData")
# kubectl and kapp keep a copy of the whole object, values included, in these annotations.
COPY_ANNOTATIONS = ("kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original")


def is_secret(resource: Any) -> bool:
    return (dig(resource, "apiVersion"), dig(resource, "kind")) == ("v1", "Secret")


def masked(secret: Json, stand_in: str = MASK) -> Json:
    """A copy of a Secret that has its keys and none of its values."""
    copy = dict(secret)
    for field in VALUE_FIELDS:
        if values := secret.get(field):
            copy[field] = dict.fromkeys(values, stand_in) if isinstance(values, dict) else stand_in
    annotations = dig(secret, "metadata", "annotations")
    if isinstance(annotations, dict):
        hidden = {name: stand_in for name in COPY_ANNOTATIONS if name in annotations}
        copy["metadata"] = secret["metadata"] | {"annotations": annotations | hidden}
    return copy


def with_encoded_string_data(secret: Json) -> Json:
    """As a server stores it."""
    plain, data = secret.get("stringData"), secret.get("data") or {}
    if not (isinstance(plain, dict) and isinstance(data, dict)):
        return secret
    encoded = {key: base64.b64encode(str(each).encode()).decode() for key, each in plain.items()}
    return {k: v for k, v in secret.items() if k != "stringData"} | {"data": data | encoded}
