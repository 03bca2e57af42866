"""PolicyExceptions of the kyverno.io group."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from backscan.cluster.catalog import ResourceType
from backscan.engine.classic.conditions import Conditions, compile_guard
from backscan.engine.classic.matching import Match, compile_match
from backscan.engine.classic.scope import Scope
from backscan.engine.podsecurity.exclusions import Exclusion, compile_exclusions
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.policies.roles import DocumentKey, key_of
from backscan.results import EXCEPTIONS_PROPERTY, Outcome, Verdict
from backscan.values.wildcards import wildcard_match


class PolicyException(NamedTuple):
    key: DocumentKey
    # Each policy's name with one pattern of rule names.
    rules: list[tuple[str, str]]
    match: Match
    conditions: Conditions
    waivers: tuple[Exclusion, ...]

    def covers(self, policy: str, rule: str) -> bool:
        return any(name == policy and wildcard_match(pattern, rule) for name, pattern in self.rules)


# The exceptions that apply to an object, given the rule's scope with its context.
Finder = Callable[[Subject, Scope], list[PolicyException]]


def check_exception(document: Json) -> None:
    """Raises PolicyError."""
    compile_exception(document)


def compile_exception(document: Json) -> PolicyException:
    spec = Field(document)["spec"].only(
        "exceptions", "match", "exclude", "conditions", "podSecurity", "background", "expiresAt"
    )
    spec["background"].flag()
    rules = [
        (entry["policyName"].required().text(), pattern)
        for entry in spec["exceptions"].given().elements()
        for pattern in entry["ruleNames"].given().texts()
    ]
    return PolicyException(
        key_of(document),
        rules,
        compile_match(spec, any_operation=True),
        compile_guard(without_empty_lists(spec["conditions"])),
        compile_exclusions(spec["podSecurity"]),
    )


def exception_finder(
    exceptions: Iterable[PolicyException],
    policy: str,
    rule: str,
    resource_type: ResourceType,
    *,
    writes: bool = False,
) -> Finder | None:
    """None if no exception can apply. `policy` is `namespace/name` for a namespaced one."""
    candidates = [
        (exception, selects)
        for exception in exceptions
        if exception.covers(policy, rule) and (selects := exception.match.for_type(resource_type))
    ]
    if not candidates:
        return None
    return lambda subject, scope: [
        exception
        for exception, selects in candidates
        if selects(subject) and _holds(exception.conditions, scope, writes)
    ]


def excepted(rule: str, found: Sequence[PolicyException]) -> Verdict:
    keys = ", ".join(exception.key.qualified_name for exception in found)
    names = ",".join(exception.key.name for exception in found)
    message = f"rule is skipped due to policy exceptions {keys}"
    return Verdict(rule, Outcome.SKIP, message, ((EXCEPTIONS_PROPERTY, names),))


def without_empty_lists(conditions: Field) -> Field:
    """Unlike a rule's, an exception's or a cleanup policy's empty `any` asks for nothing."""
    if not isinstance(conditions.value, dict):
        return conditions
    return Field({key: each for key, each in conditions.value.items() if each}, conditions.path)


def _holds(conditions: Conditions, scope: Scope, writes: bool) -> bool:
    """An exception that cannot be decided excuses no failure, and clears no write."""
    try:
        return conditions(scope).holds
    except EvaluationError:
        if writes:
            raise
        return False
