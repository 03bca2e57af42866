"""Hands each document to the family of policies that understands it.

A family is imported when a document needs it, which keeps start-up short.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

from backscan.compiler.known_fields import check_fields
from backscan.digests import digest_of, engine_digest
from backscan.fields import Field
from backscan.objects import Json, dig
from backscan.policies.admission import current_request
from backscan.policies.compiled import FOR_PLANS, Companions, LeftOut, Validation
from backscan.policies.policy import Policy
from backscan.policies.roles import (
    CLASSIC_GROUP,
    KINDS,
    DocumentKey,
    Role,
    key_of,
    references,
)
from backscan.policies.ttl import TTL_LABEL, parse_ttl
from backscan.results import SEVERITIES, PolicyInfo
from backscan.text import storable

_REPORTS_OFF_LABEL = "reports.kyverno.io/disabled"


def compile_policy(document: Json, companions: Companions, *, all_rules: bool = False) -> Policy:
    from backscan.compiler.plan_rules import compile_plan_rules
    from backscan.compiler.trigger_rules import compile_trigger_rules

    key = key_of(document)
    check_fields(document)
    Field(document)["spec"].required().mapping()
    validation = _compile_validation(key, document, companions, all_rules)
    if (
        _REPORTS_OFF_LABEL in Field(document)["metadata"]["labels"].mapping()
        and not current_request()
    ):
        validation = _leaving_out(f"it has the label {_REPORTS_OFF_LABEL}")
    rules = compile_plan_rules(document, companions)
    return Policy(
        info=info_of(document),
        document=document,
        digest=digest_of([engine_digest(), document, companions, all_rules]),
        validation=validation,
        plan_rules=rules,
        trigger_rules=cache(partial(compile_trigger_rules, document, companions, rules)),
    )


def info_of(document: Json) -> PolicyInfo:
    key = key_of(document)

    def annotation(name: str) -> str:
        value = dig(document, "metadata", "annotations", f"policies.kyverno.io/{name}")
        return "" if value is None else storable(str(value))

    return PolicyInfo(
        kind=key.kind,
        namespace=storable(key.namespace),
        name=storable(key.name),
        source=KINDS[key.group, key.kind].source,
        severity=annotation("severity") if annotation("severity") in SEVERITIES else "",
        category=annotation("category"),
        # An unquoted `false` in a file arrives as a boolean.
        scored=annotation("scored") not in ("false", "False"),
    )


def check_companion(document: Json) -> None:
    """Raises PolicyError for a bad exception, binding or global context entry."""
    key = key_of(document)
    role = key.role
    check_fields(document)
    Field(document)["spec"].required().mapping()
    if role is Role.GLOBAL_ENTRY:
        return
    references(document)
    expiry_of(document)
    if key.group == CLASSIC_GROUP:
        from backscan.engine.classic.exceptions import check_exception

        check_exception(document)
    else:
        from backscan.engine.cel import bindings, exceptions

        (bindings.check_binding if role is Role.BINDING else exceptions.check_exception)(document)


class Expiry(NamedTuple):
    # None where a ttl label is not understood, or counts from a creation that is not recorded.
    time: datetime | None
    field: str


def expiry_of(exception: Json) -> datetime | None:
    return min((each.time for each in expiries_of(exception) if each.time), default=None)


def expiries_of(exception: Json) -> Iterator[Expiry]:
    """Each end that the exception is given. Raises PolicyError."""
    metadata = Field(exception)["metadata"]
    if (stated := Field(exception)["spec"]["expiresAt"]).present:
        yield Expiry(_time(stated), stated.path)
    # Kyverno deletes an object at that time, which is how a classic exception expires.
    if (label := metadata["labels"][TTL_LABEL]).present:
        ttl, created = parse_ttl(str(label.value)), metadata["creationTimestamp"]
        if isinstance(ttl, timedelta):
            ttl = _later(_time(created), ttl) if created.present else None
        yield Expiry(ttl, label.path)


def _later(start: datetime, span: timedelta) -> datetime:
    try:
        return start + span
    except OverflowError:
        return datetime.max.replace(tzinfo=UTC)


def _time(field: Field) -> datetime:
    remedy = "write it like 2030-01-31T00:00:00Z"
    try:
        time = datetime.fromisoformat(field.text())
    except ValueError:
        raise field.error("is not a time", remedy) from None
    if time.tzinfo is None:
        raise field.error("has no time zone", remedy)
    return time


def _compile_validation(
    key: DocumentKey, document: Json, companions: Companions, all_rules: bool
) -> Validation:
    if key.is_only_for_plans:
        return _leaving_out(FOR_PLANS)
    if key.group == CLASSIC_GROUP:
        from backscan.engine.classic import policy as classic

        return classic.compile_validation(document, companions, all_rules=all_rules)
    if key.kind.endswith("ImageValidatingPolicy"):
        from backscan.engine.images.cel_policy import compile_image_policy

        return compile_image_policy(document, companions, all_rules=all_rules)
    from backscan.engine.cel.compile import compile_validation

    return compile_validation(document, companions, all_rules=all_rules)


def _leaving_out(reason: str) -> Validation:
    return Validation(left_out=(LeftOut("", reason),))
