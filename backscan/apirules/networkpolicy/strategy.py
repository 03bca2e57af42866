"""The write rules of a NetworkPolicy."""

from dataclasses import dataclass
from typing import Any

from backscan.apirules.networkpolicy import schema
from backscan.apirules.networkpolicy.conditions import condition_problems
from backscan.apirules.networkpolicy.decoding import Decoder, Struct, without_empties
from backscan.apirules.networkpolicy.metadata import metadata_change_problems, metadata_problems
from backscan.apirules.networkpolicy.spec import (
    fill_defaults,
    selector_problems,
    spec_problems,
    spec_warnings,
)
from backscan.apirules.networkpolicy.wording import Problems, unless_among
from backscan.apirules.strategy import InvalidError, Strategy
from backscan.fields import Field
from backscan.objects import Json, dig, group_of

_API_VERSION = "networking.k8s.io/v1"


def is_network_policy(body: Any) -> bool:
    """Kubernetes' own kind, even with an old or missing apiVersion; not Calico's or Antrea's."""
    group = group_of(body) or dig(body, "apiVersion") or ""
    is_ours = group == "networking.k8s.io" or "." not in str(group)
    return is_ours and dig(body, "kind") == "NetworkPolicy"


@dataclass(frozen=True, slots=True)
class NetworkPolicyStrategy(Strategy):
    """`status_gate` is NetworkPolicyStatus, a feature gate of Kubernetes 1.24 to 1.27."""

    status_gate: bool = False

    def with_defaults(self, sent: Json) -> Json:
        policy = _decoded(self._schema, sent)
        fill_defaults(policy["spec"])
        return policy

    def validate(self, new: Json) -> Problems:
        return _problems(Field(new))

    def validate_update(self, stored: Json, new: Json) -> Problems:
        before, after = Field(stored), Field(new)
        yield from metadata_change_problems(before["metadata"], after["metadata"])
        # Old servers let bad values into selectors, and such an object must stay editable.
        any_values = any(selector_problems(before["spec"]["podSelector"]))
        yield from _problems(after, any_values=any_values)

    def accepted_status(self, stored: Json, sent: Json) -> Any:
        status = _decoded(schema.STATUS, sent.get("status"), "status")
        if not status.get("conditions"):
            return None
        return status if self.status_gate else stored.get("status")

    def validate_status_update(self, stored: Json, new: Json) -> Problems:
        if self.status_gate:
            yield from condition_problems(Field(new)["status"]["conditions"])

    def warnings(self, sent: Json) -> Problems:
        """Answers for an invalid object too."""
        decoder = Decoder()
        policy = decoder.read(self._schema, sent)
        yield from decoder.unknown
        yield from spec_warnings(Field(policy)["spec"])

    def stored_form(self, new: Json) -> Json:
        stored: Json = without_empties(schema.POLICY, new)
        return stored

    def legible_part(self, sent: Json) -> Json:
        """The object without its unknown fields, and with zero values for its mistyped ones."""
        policy: Json = Decoder().read(self._schema, sent)
        return policy

    @property
    def _schema(self) -> Struct:
        return schema.POLICY_WITH_STATUS if self.status_gate else schema.POLICY


def _decoded(struct: Struct, value: Any, path: str = "") -> Json:
    decoder = Decoder()
    decoded: Json = decoder.read(struct, value, path)
    if decoder.mistyped:
        raise InvalidError(decoder.mistyped)
    return decoded


def _problems(policy: Field, *, any_values: bool = False) -> Problems:
    yield from unless_among(policy["apiVersion"], _API_VERSION)
    yield from metadata_problems(policy["metadata"])
    yield from spec_problems(policy["spec"], any_values=any_values)
