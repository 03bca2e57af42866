"""Flux's `healthCheckExprs`: CEL expressions that say when a kind is well."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from backscan.errors import EvaluationError, ExpressionSyntaxError, PolicyError
from backscan.fields import Field
from backscan.health.signals import unobserved_change
from backscan.health.status import Health, HealthStatus, in_progress
from backscan.objects import Json, api_group, dig
from backscan.policies.compiled import Caution
from backscan.secrets import is_secret

if TYPE_CHECKING:
    from backscan.languages.cel.program import Program

_LIST_NAME = "healthCheckExprs"
# In the order of evaluation.
_STATUS_WHEN_TRUE = {
    "inProgress": HealthStatus.IN_PROGRESS,
    "failed": HealthStatus.FAILED,
    "current": HealthStatus.CURRENT,
}
_ENTRY_FIELDS = ("apiVersion", "kind", *_STATUS_WHEN_TRUE)


class Expression(NamedTuple):
    name: str
    text: str
    program: "Program"


@dataclass(frozen=True, slots=True)
class HealthCheck:
    """The expressions for one kind or, where `kind` is empty, for a whole group."""

    group: str
    kind: str
    expressions: tuple[Expression, ...]
    path: str
    cautions: tuple[Caution, ...]

    @property
    def subject(self) -> str:
        group = f"group {self.group}" if self.group else "the core group"
        return f"{self.kind or 'every kind'} in {group}"

    def agrees_with(self, other: "HealthCheck") -> bool:
        ours, theirs = (
            {each.name: each.text.strip() for each in entry.expressions} for entry in (self, other)
        )
        return ours == theirs

    def assess(self, resource: Json) -> Health:
        if lagging := unobserved_change(resource):
            return lagging
        for name, _, program in self.expressions:
            try:
                holds = program.evaluate(resource)
            except EvaluationError as error:
                # An evaluation error can quote what the expression read.
                reason = "the reason is withheld for a Secret" if is_secret(resource) else error
                return Health(
                    HealthStatus.UNKNOWN, f"the {name} expression gave an error: {reason}"
                )
            if not isinstance(holds, bool):
                return Health(HealthStatus.UNKNOWN, f"the {name} expression did not give a boolean")
            if holds:
                return Health(_STATUS_WHEN_TRUE[name], f"the {name} expression is true")
        return in_progress("no expression is true yet")


def is_health_document(body: Any) -> bool:
    """A Kustomization or HelmRelease with health expressions, or those in a mapping or a list."""
    if isinstance(body, list):
        return any(map(_resembles_entry, body))
    return any(isinstance(each, dict) and _LIST_NAME in each for each in (body, dig(body, "spec")))


def read_entries(body: Any) -> Iterator[HealthCheck | PolicyError]:
    """Each entry of one document or, with its index in the field, why it is refused."""
    try:
        elements = _entry_list(body).elements()
    except PolicyError as error:
        yield error
        return
    entries: dict[tuple[str, str], HealthCheck] = {}
    for element in elements:
        try:
            entry = _compile_entry(element)
        except PolicyError as error:
            yield error
            continue
        first = entries.setdefault((entry.group, entry.kind), entry)
        if first is entry:
            yield entry
        else:
            yield element.error(
                f"is a duplicate of {first.path}: both cover {entry.subject}",
                "keep one, since an entry covers every version",
            )


def _resembles_entry(value: Any) -> bool:
    if not isinstance(value, dict) or "metadata" in value:
        return False
    return value.keys() == {"apiVersion", "kind"} or any(key in value for key in _STATUS_WHEN_TRUE)


def _entry_list(body: Any) -> Field:
    if isinstance(body, list):
        return Field(body)
    if not isinstance(body, dict):
        raise PolicyError("is not a health check", remedy=f"give a list of {_LIST_NAME} entries")
    return Field(body)[_LIST_NAME] if _LIST_NAME in body else Field(body)["spec"][_LIST_NAME]


def _compile_entry(element: Field) -> HealthCheck:
    element.only(*_ENTRY_FIELDS)
    api_version = element["apiVersion"].required()
    group = api_group(api_version.text())
    if "/" in group:
        raise api_version.error("has more than one slash", "write group/version")
    element["current"].required()
    expressions = tuple(
        _compile_expression(name, element[name])
        for name in _STATUS_WHEN_TRUE
        if element[name].text()
    )
    cautions = tuple(_cautions(element, expressions))
    return HealthCheck(group, element["kind"].text(), expressions, element.path, cautions)


def _cautions(element: Field, expressions: tuple[Expression, ...]) -> Iterator[Caution]:
    api_version, kind = element["apiVersion"], element["kind"]
    if "." in api_version.text() and "/" not in api_version.text():
        yield Caution(api_version.path, "has no version, so it means the core group; add one")
    if kind.text() == "*":
        yield Caution(kind.path, "matches no kind; leave it out to cover the whole group")
    for name, _, program in expressions:
        yield from (Caution(element[name].path, message) for message in program.cautions)


def _compile_expression(name: str, source: Field) -> Expression:
    from backscan.languages.cel.dialects import Dialect
    from backscan.languages.cel.program import compile_expression

    try:
        program = compile_expression(source.text(), dialect=Dialect.FLUX)
    except ExpressionSyntaxError as error:
        raise source.error(f"cannot parse the expression: {error}") from None
    return Expression(name, source.text(), program)
