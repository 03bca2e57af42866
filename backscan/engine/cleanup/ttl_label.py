"""The rule that deletes an object once the time in its ttl label has passed."""

from datetime import UTC, datetime, timedelta

from backscan import clock
from backscan.engine.classic.kinds import parse_kind
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json, dig, labels_of
from backscan.policies.cleanup_rule import PROPAGATIONS, CleanupRule, Deletion
from backscan.policies.compiled import KindSelector, Subject
from backscan.policies.ttl import TTL_LABEL, parse_ttl
from backscan.results import Outcome, Verdict

_PROPAGATION = "cleanup.kyverno.io/propagation-policy"


def compile_ttl_policy(document: Json) -> tuple[CleanupRule]:
    written = Field(document)["spec"]["kinds"].required().texts()
    kinds = tuple(KindSelector(text, parse_kind(text).matches) for text in written)
    rule = CleanupRule(
        name="",
        triggers=kinds,
        targets=kinds,
        cautions=(),
        selects=lambda subject: TTL_LABEL in labels_of(subject.resource),
        decide=_decide,
        marker=TTL_LABEL.partition("/")[0].encode(),
    )
    return (rule,)


def _decide(subject: Subject) -> Deletion | Verdict:
    expiry = _expiry(subject.resource)
    if clock.now() < expiry:
        return Verdict("", Outcome.SKIP, f"it expires at {expiry:%Y-%m-%dT%H:%M:%SZ}")
    propagation = dig(subject.resource, "metadata", "annotations", _PROPAGATION) or ""
    if propagation not in ("", *PROPAGATIONS):
        raise EvaluationError(f"{_PROPAGATION} must be one of {', '.join(PROPAGATIONS)}")
    return Deletion(propagation)


def _expiry(resource: Json) -> datetime:
    ttl = parse_ttl(str(labels_of(resource)[TTL_LABEL]))
    if ttl is None:
        raise EvaluationError(f"{TTL_LABEL} must be like 90m, 7d, 2030-01-31 or 2030-01-31T120000Z")
    if not isinstance(ttl, timedelta):
        return ttl
    try:
        created = datetime.fromisoformat(str(dig(resource, "metadata", "creationTimestamp")))
        return created.astimezone(UTC) + ttl
    except ValueError:
        raise EvaluationError(f"{TTL_LABEL} counts from a creation that is not recorded") from None
    except OverflowError:
        return datetime.max.replace(tzinfo=UTC)
