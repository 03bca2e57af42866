"""Finds what is wrong in policy files, health checks and NetworkPolicies, without running them."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from backscan.apirules import strategy
from backscan.apirules.networkpolicy.strategy import NetworkPolicyStrategy, is_network_policy
from backscan.compiler.documents import compile_policy, expiries_of
from backscan.compiler.policy_set import PolicySet
from backscan.errors import InputError, PolicyError
from backscan.files.documents import Document, documents_of, values_in
from backscan.files.manifests import manifest_of
from backscan.files.sources import Source, blaming, find_sources
from backscan.health.checks import entries_in
from backscan.health.entries import is_health_document
from backscan.objects import Json
from backscan.policies.compiled import Companions
from backscan.policies.policy import Policy
from backscan.policies.roles import CLASSIC_GROUP, DocumentKey, Role, key_of, kind_of, placed
from backscan.policies.schedules import schedule_of
from backscan.text import bounded, storable


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Problem(NamedTuple):
    file: str
    # Where the document starts or, in a file that does not parse, where reading stopped.
    line: int
    field: str
    message: str
    severity: Severity

    def to_json(self) -> Json:
        return self._asdict() | {"severity": self.severity.value}


def lint(paths: Sequence[Path]) -> list[Problem]:
    """The problems by file and line. Raises InputError for a path that cannot be reached."""
    problems: list[Problem] = []
    checks: list[Document] = []
    others: list[Document] = []
    for source in find_sources(paths, []):
        try:
            for document in _documents_in(source):
                if is_network_policy(document.body):
                    problems += _network_policy_problems(document)
                else:
                    (checks if is_health_document(document.body) else others).append(document)
        except InputError as error:
            problems.append(_refusal(Document(None, source.name, error.line), error))
    problems += _health_problems(checks)
    problems += _policy_problems(others)
    return sorted(dict.fromkeys(problems), key=lambda each: (each.file, each.line, each.severity))


def _documents_in(source: Source) -> Iterator[Document]:
    with blaming(source.name):
        for parsed in values_in(source, source.read()):
            yield from documents_of(parsed, source, [])


def _network_policy_problems(document: Document) -> Iterator[Problem]:
    rules = NetworkPolicyStrategy()
    try:
        strategy.create(rules, document.body)
    except strategy.InvalidError as error:
        yield from (_problem(document, *each, Severity.ERROR) for each in error.problems)
    yield from _warnings(document, rules.warnings(document.body))


def _health_problems(documents: list[Document]) -> Iterator[Problem]:
    for document, entry in entries_in(documents):
        if isinstance(entry, PolicyError):
            yield _refusal(document, entry)
        else:
            yield from _warnings(document, entry.cautions)


def _policy_problems(documents: list[Document]) -> Iterator[Problem]:
    distinct: dict[DocumentKey, Document] = {}
    for document in documents:
        try:
            if kind := kind_of(document.body):
                first = distinct.setdefault(key_of(placed(document.body, kind)), document)
                if first is not document:
                    yield from _document_problems(PolicySet.compile([document], lenient=True))
                    # Refuses the second unless it says the same.
                    PolicySet.compile([first, document], lenient=True)
            elif document.named:
                manifest_of(document)
        except InputError as error:
            yield _refusal(document, error)
    compiled = PolicySet.compile(distinct.values(), lenient=True)
    yield from _document_problems(compiled)
    for key, name in compiled.dangling:
        message = f"names the policy {name!r}, which is not among these files"
        yield _problem(compiled.documents[key], _references_field(key), message, Severity.WARNING)


def _document_problems(compiled: PolicySet) -> Iterator[Problem]:
    for error in compiled.broken.values():
        yield _refusal(Document(None, error.file, error.line), error)
    for key in compiled.keys(Role.POLICY):
        document = compiled.documents[key]
        try:
            schedule_of(document.body)
        except PolicyError as error:
            yield _refusal(document, error)
        try:
            # A broken exception keeps its policy out of the set, but must not hide its problems.
            policy = compiled.policies.get(key) or compile_policy(document.body, Companions())
        except PolicyError as error:
            yield _refusal(document, error)
        else:
            yield from _warnings(document, _doubts(policy))
    for key in compiled.keys(Role.EXCEPTION):
        document = compiled.documents[key]
        if key not in compiled.broken:
            yield from _warnings(document, _expiry_doubts(document.body))


def _expiry_doubts(exception: Json) -> Iterator[tuple[str, str]]:
    for time, field in expiries_of(exception):
        if time is None:
            yield (
                field,
                (
                    "never ends the exception: it is not a date, nor a duration with a "
                    "metadata.creationTimestamp to count from; write a date such as 2030-01-31"
                ),
            )
        elif time <= datetime.now(UTC):
            yield field, "has passed, so the exception no longer applies; renew or remove it"


def _doubts(policy: Policy) -> Iterator[tuple[str, str]]:
    yield from policy.validation.cautions
    for mutation in policy.plan_rules:
        yield from mutation.cautions
    for part in policy.validation.left_out:
        if part.is_unsupported:
            subject = f"the rule {part.rule!r}" if part.rule else "this policy"
            field = "spec.rules" if part.rule else "kind"
            yield field, f"a scan leaves out {subject}: {part.reason}"


def _references_field(companion: DocumentKey) -> str:
    if companion.role is Role.BINDING:
        return "spec.policyName"
    return "spec.exceptions" if companion.group == CLASSIC_GROUP else "spec.policyRefs"


def _warnings(document: Document, found: Iterable[tuple[str, str]]) -> Iterator[Problem]:
    return (_problem(document, field, message, Severity.WARNING) for field, message in found)


def _refusal(document: Document, error: InputError) -> Problem:
    return _problem(document, error.field, error.advice, Severity.ERROR)


def _problem(document: Document, field: str, message: str, severity: Severity) -> Problem:
    return Problem(document.file, document.line, storable(field), bounded(message), severity)
