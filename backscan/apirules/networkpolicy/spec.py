"""Defaults, validation and warnings for a decoded spec."""

from collections.abc import Iterator

from backscan.apirules.networkpolicy.cidrs import Cidr
from backscan.apirules.networkpolicy.metadata import label_problems
from backscan.apirules.networkpolicy.schema import DIRECTIONS
from backscan.apirules.networkpolicy.wording import (
    Problems,
    forbidden,
    invalid,
    invalid_for,
    required,
    unless_among,
)
from backscan.apirules.strategy import FieldProblem
from backscan.fields import Field
from backscan.objects import Json
from backscan.values import names

_NOT_A_CIDR = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)"


def fill_defaults(spec: Json) -> None:
    for rule, _ in _rules(Field(spec)):
        for port in rule["ports"].elements():
            port.mapping().setdefault("protocol", "TCP")
    if not spec.get("policyTypes"):
        spec["policyTypes"] = ["Ingress", "Egress"] if spec.get("egress") else ["Ingress"]


def spec_problems(spec: Field, *, any_values: bool = False) -> Problems:
    """With `any_values`, a selector's expressions may hold values that no label can have."""
    yield from selector_problems(spec["podSelector"], any_values=any_values)
    for rule, peers in _rules(spec):
        for port in rule["ports"].elements():
            yield from _port_problems(port)
        for peer in peers:
            yield from _peer_problems(peer, any_values)
    types = spec["policyTypes"]
    if len(types.elements()) > 2:
        yield invalid(types, "may not specify more than two policyTypes")
        return
    for policy_type in types.elements():
        yield from unless_among(policy_type, "Ingress", "Egress")


def spec_warnings(spec: Field) -> Problems:
    for block in (peer["ipBlock"] for _, peers in _rules(spec) for peer in peers):
        for field in block["cidr"], *block["except"].elements():
            if cidr := Cidr.parse(field.text()):
                yield from (FieldProblem(field.path, warning) for warning in cidr.warnings())


def selector_problems(selector: Field, *, any_values: bool = False) -> Problems:
    yield from label_problems(selector["matchLabels"])
    for requirement in selector["matchExpressions"].elements():
        key, values = requirement["key"], requirement["values"]
        match requirement["operator"].text():
            case "In" | "NotIn":
                if not values.elements():
                    yield required(values, "must be specified when `operator` is 'In' or 'NotIn'")
            case "Exists" | "DoesNotExist":
                if values.elements():
                    reason = "may not be specified when `operator` is 'Exists' or 'DoesNotExist'"
                    yield forbidden(values, reason)
            case _:
                yield invalid(requirement["operator"], "not a valid selector operator")
        yield from invalid_for(key, names.qualified_name_faults(key.text()))
        for value in () if any_values else values.elements():
            yield from invalid_for(value, names.label_value_faults(value.text()))


def _rules(spec: Field) -> Iterator[tuple[Field, list[Field]]]:
    """Each rule of either direction, with its peers."""
    for direction, peers in DIRECTIONS.items():
        for rule in spec[direction].elements():
            yield rule, rule[peers].elements()


def _port_problems(entry: Field) -> Problems:
    yield from unless_among(entry["protocol"], "TCP", "UDP", "SCTP")
    port, end = entry["port"], entry["endPort"]
    if isinstance(port.value, int):
        yield from _port_number_problems(port)
        if end.present:
            if end.value < port.value:
                # The server shows the start of the range here, not its end.
                start = Field(port.value, end.path)
                yield invalid(start, "must be greater than or equal to `port`")
            yield from _port_number_problems(end)
        return
    if end.present:
        state = "non-numeric" if port.present else "not specified"
        yield invalid(end, f"may not be specified when `port` is {state}")
    if port.present:
        yield from invalid_for(port, names.port_name_faults(port.text()))


def _port_number_problems(port: Field) -> Problems:
    if not 1 <= port.value <= 65535:
        yield invalid(port, "must be between 1 and 65535, inclusive")


def _peer_problems(peer: Field, any_values: bool) -> Problems:
    if not peer.mapping():
        yield required(peer, "must specify a peer")
    for name in "podSelector", "namespaceSelector":
        yield from selector_problems(peer[name], any_values=any_values)
    if peer["ipBlock"].present:
        yield from _block_problems(peer["ipBlock"])
        if len(peer.mapping()) > 1:
            yield forbidden(peer, "may not specify both ipBlock and another peer")


def _block_problems(block: Field) -> Problems:
    field = block["cidr"]
    cidr = Cidr.parse(field.text())
    if cidr is None:
        yield invalid(field, _NOT_A_CIDR) if field.text() else required(field)
        return
    for exception in block["except"].elements():
        excepted = Cidr.parse(exception.text())
        if excepted is None:
            yield invalid(exception, _NOT_A_CIDR)
        elif not cidr.strictly_holds(excepted):
            yield invalid(exception, "must be a strict subset of `cidr`")
