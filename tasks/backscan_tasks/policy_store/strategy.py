"""The write rules of the documents in the policy store."""

from collections.abc import Iterable

from backscan.apirules.strategy import FieldProblem, Strategy
from backscan.compiler.documents import check_companion, compile_policy
from backscan.compiler.policy_set import located
from backscan.errors import PolicyError
from backscan.files.documents import Document
from backscan.health.checks import HealthChecks
from backscan.health.entries import is_health_document
from backscan.objects import Json, dig, labels_of
from backscan.policies.compiled import Companions
from backscan.policies.roles import Role, key_of, kind_of, placed
from backscan.policies.schedules import schedule_of
from backscan.policies.ttl import TTL_LABEL

HEALTH_KIND = "HealthChecks"
_HEALTH_LIST = "healthCheckExprs"
_SET_BY_SERVERS = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


class DocumentStrategy(Strategy):
    def validate(self, new: Json) -> Iterable[FieldProblem]:
        try:
            _check(bare(new))
        except PolicyError as error:
            yield FieldProblem(error.field, error.advice)


class UnattendedStrategy(DocumentStrategy):
    """For folders and clusters, where nobody is there to be told of a refusal.

    A new document that does not compile is stored, so that it shows as not ready.
    """

    def validate(self, new: Json) -> Iterable[FieldProblem]:
        return ()

    def validate_update(self, stored: Json, new: Json) -> Iterable[FieldProblem]:
        if bare(stored) == bare(new) or any(super().validate(stored)):
            return ()
        return super().validate(new)


def bare(body: Json) -> Json:
    """The document as its author wrote it, so that a new status is no change of policy."""
    # An exception's relative ttl counts from its creation.
    kept = ("creationTimestamp",) if TTL_LABEL in labels_of(body) else ()
    metadata = {
        key: value
        for key, value in body["metadata"].items()
        if key not in _SET_BY_SERVERS or key in kept
    }
    return {key: value for key, value in body.items() if key != "status"} | {"metadata": metadata}


def storable_form(document: Document, fallback_name: str) -> Json | None:
    """None for a document that does not belong in the store. Raises PolicyError."""
    with located(document):
        if is_health_document(document.body):
            body = _health_document(document.body, fallback_name)
        elif kind := kind_of(document.body):
            body = placed(document.body, kind)
        else:
            return None
        key_of(body)
    return body


def _health_document(given: Json | list[Json], fallback_name: str) -> Json:
    entries = given if isinstance(given, list) else dig(given, "spec", _HEALTH_LIST)
    metadata = {"name": fallback_name} | {
        field: value
        for field in ("name", "namespace", "resourceVersion")
        if (value := dig(given, "metadata", field))
    }
    return {
        "apiVersion": "backscan/v1",
        "kind": HEALTH_KIND,
        "metadata": metadata,
        "spec": {_HEALTH_LIST: entries or dig(given, _HEALTH_LIST) or []},
    }


def _check(body: Json) -> None:
    role = key_of(body).role
    if role is Role.HEALTH:
        HealthChecks.compile([Document(body)])
    elif role is Role.POLICY:
        compile_policy(body, Companions())
        schedule_of(body)
    else:
        check_companion(body)
