"""One validate rule: match, context, preconditions, exceptions, then the check itself."""

from collections.abc import Callable, Sequence

from backscan.cluster.catalog import ResourceType
from backscan.engine.classic.autogen import Rule
from backscan.engine.classic.checks import CHECKS
from backscan.engine.classic.conditions import compile_conditions, unconditional, unmet_message
from backscan.engine.classic.context import compile_context
from backscan.engine.classic.exceptions import PolicyException, excepted, exception_finder
from backscan.engine.classic.foreach import FORMS, compile_check
from backscan.engine.classic.images import compile_extractors, images_of
from backscan.engine.classic.left_out import UNSUPPORTED_FORMS
from backscan.engine.classic.matching import always, compile_match
from backscan.engine.classic.scope import POD_FIELD, Scope
from backscan.engine.classic.variables import as_text, explained, substitute
from backscan.engine.classic.wording import Wording
from backscan.engine.pod_templates import is_namesake
from backscan.engine.podsecurity.rule import PodSecurity, compile_pod_security
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.policies.admission import current_operation
from backscan.policies.compiled import Caution, Subject
from backscan.policies.roles import DocumentKey
from backscan.results import WOULD_FAIL_PROPERTY, Outcome, Verdict

# May raise EvaluationError.
RuleCheck = Callable[[Subject, Scope], Verdict | None]
RuleJudge = Callable[[Subject, Scope], Verdict | list[Verdict] | None]

_VALIDATE_FIELDS = (
    *(*FORMS, "podSecurity", "cel", *UNSUPPORTED_FORMS, "message"),
    *("failureAction", "failureActionOverrides", "allowExistingViolations"),
)


class ValidateRule:
    # Why backscan cannot run it, where only compiling it shows that.
    refusal = ""

    def __init__(self, rule: Rule, policy: DocumentKey) -> None:
        field, policy_namespace = rule.field, policy.namespace
        self.name, self._is_generated = rule.name, rule.generated
        self.match = compile_match(field, policy_namespace)
        self.kinds = self.match.kinds(generated=rule.generated)
        self.plain_message = field["validate"]["message"].text()
        self.cautions: tuple[Caution, ...] = ()
        self.field = field
        self._policy = policy.qualified_name
        self._extractors = compile_extractors(field["imageExtractors"])
        self._context = compile_context(field["context"], policy_namespace)
        self._preconditions = compile_conditions(field["preconditions"])
        properties = field["reportProperties"]
        self._properties = {name: properties[name].text() for name in properties.mapping()}
        self._pod_security: PodSecurity | None = None
        self._check = self._compile_check(field, policy_namespace)
        extras = field["context"].value, self._extractors, self._properties
        self._is_bare = self._preconditions is unconditional and not any(extras)

    def judge_for(
        self, resource_type: ResourceType, exceptions: Sequence[PolicyException]
    ) -> RuleJudge | None:
        selects = self.match.for_type(resource_type)
        if selects is None or (
            self._is_generated and is_namesake(resource_type.group, resource_type.kind)
        ):
            return None
        find = exception_finder(exceptions, self._policy, self.name, resource_type)
        if selects is always and find is None and self._is_bare:
            return self._check

        def judge(subject: Subject, scope: Scope) -> Verdict | None:
            if not selects(subject):
                return None
            scope = self._context(self._with_images(subject, scope))
            try:
                decision = self._preconditions(scope)
            except EvaluationError as error:
                raise explained("failed to evaluate preconditions", error) from None
            if not decision.holds:
                return Verdict(self.name, Outcome.SKIP, unmet_message(decision))
            if find and (found := find(subject, scope)):
                return self._reported(self._excepted(subject, scope, found), scope)
            return self._reported(self._check(subject, scope), scope)

        return judge

    def _compile_check(self, rule: Field, policy_namespace: str) -> RuleCheck:
        validate, name = rule["validate"].only(*_VALIDATE_FIELDS), self.name
        if any(validate[form].mapping() for form in UNSUPPORTED_FORMS):
            # The policy names the rule as left out, and never runs it.
            return lambda _subject, _scope: None
        needs_object = any(
            validate[form].present for form in ("pattern", "anyPattern", "podSecurity")
        )
        if needs_object and current_operation() == "DELETE":
            return lambda _subject, _scope: None
        if validate["podSecurity"].present:
            standard = self._pod_security = compile_pod_security(validate["podSecurity"])
            return lambda subject, _: standard.judge(name, subject.resource)
        if validate["cel"].present:
            from backscan.engine.cel.classic_rule import CelRule

            cel = CelRule(rule, policy_namespace=policy_namespace)
            self.cautions, self.plain_message = cel.cautions, cel.plain_message
            return lambda subject, _: cel.verdict(subject)
        check = compile_check(validate, Wording(name, self.plain_message), policy_namespace)
        # A loop's patterns are not moved, so where they are about the object, they need the Pod.
        if self._is_generated and not any(validate[form].present for form in CHECKS):
            return lambda subject, scope: check(
                scope, scope["request"].get(POD_FIELD, subject.resource)
            )
        return lambda _, scope: check(scope, scope["request"]["object"])

    def _with_images(self, subject: Subject, scope: Scope) -> Scope:
        if subject.ref.kind not in self._extractors:
            return scope
        return scope.defer("images", lambda _: images_of(subject.resource, self._extractors))

    def _excepted(self, subject: Subject, scope: Scope, found: list[PolicyException]) -> Verdict:
        try:
            without = self._check(subject, scope)
        except EvaluationError:
            without = Verdict(self.name, Outcome.ERROR, "")
        if self._pod_security and all(exception.waivers for exception in found):
            waivers = [waiver for exception in found for waiver in exception.waivers]
            verdict = self._pod_security.judge(self.name, subject.resource, waivers)
            if verdict.outcome is not Outcome.SKIP:
                return verdict
        # An exception that hides an error is still needed, so that counts as failing.
        would_fail = without is not None and without.outcome in (Outcome.FAIL, Outcome.ERROR)
        verdict = excepted(self.name, found)
        noted = (WOULD_FAIL_PROPERTY, as_text(would_fail))
        return verdict._replace(properties=(*verdict.properties, noted))

    def _reported(self, verdict: Verdict | None, scope: Scope) -> Verdict | None:
        """Adds `reportProperties`, some of which replace the message."""
        if not verdict or not self._properties:
            return verdict
        extra = {name: _resolved(text, scope) for name, text in self._properties.items()}
        message = extra.get("message", extra.get(f"{verdict.outcome}Message", verdict.message))
        properties = tuple((extra | dict(verdict.properties)).items())
        return verdict._replace(message=message, properties=properties)


def _resolved(text: str, scope: Scope) -> str:
    """A property that cannot be resolved is shown as written, and costs no verdict."""
    try:
        return as_text(substitute(text, scope))
    except EvaluationError:
        return text
