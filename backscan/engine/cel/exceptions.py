"""PolicyExceptions of the policies.kyverno.io group."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from backscan.engine.cel.conditions import Conditions
from backscan.engine.cel.environment import Environment
from backscan.engine.cel.left_out import mode_of
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.objects import Json
from backscan.policies.admission import current_request
from backscan.policies.compiled import Subject
from backscan.policies.roles import key_of
from backscan.results import EXCEPTIONS_PROPERTY, WOULD_FAIL_PROPERTY, Outcome, Verdict

_PRIORITY_LABEL = "polex.kyverno.io/priority"
_ONE_NAMESPACE = re.compile(
    r"""\s*object\.metadata\.(?:namespace|\?namespace\.orValue\(''\))"""
    r"""\s*==\s*(?P<quote>['"])(?P<name>[-a-z0-9]+)(?P=quote)\s*"""
)


class _PolicyException:
    def __init__(self, document: Json, environment: Environment) -> None:
        spec = Field(document)["spec"]
        for ref in spec["policyRefs"].given().elements():
            ref["name"].required()
            ref["kind"].required()
        self.key = key_of(document)
        self.conditions = Conditions(spec["matchConditions"], environment)
        pins = (_ONE_NAMESPACE.fullmatch(test.program.text) for test in self.conditions.tests)
        self.only_namespace = next((pin["name"] for pin in pins if pin), "")
        self.images = spec["images"].texts()
        self.values = spec["allowedValues"].texts()
        self.outcome = Outcome(spec["reportResult"].choice("skip", "pass", default="skip"))
        self.properties = {
            name: spec["properties"][name].text() for name in spec["properties"].mapping()
        }
        self.is_for_objects = mode_of(spec["evaluationMode"]) == "Kubernetes"
        label = str(Field(document)["metadata"]["labels"][_PRIORITY_LABEL].value)
        self.priority = int(label) if re.fullmatch(r"[0-9]{1,18}", label) else 0


class Waiver(NamedTuple):
    """What the exceptions that match an object grant it: one of these two, or neither."""

    # The policy's whole result, in place of running it.
    verdict: Verdict | None = None
    # The value of `exceptions` to run the policy with.
    allowances: Json | None = None


_NO_WAIVER = Waiver()


class Exceptions:
    """The exceptions that name one policy. It is falsy if there are none."""

    def __init__(
        self,
        documents: Iterable[Json],
        *,
        policy_namespace: str = "",
        ignore_failures: bool = False,
    ) -> None:
        self._environment = Environment(Dialect.KYVERNO, policy_namespace=policy_namespace)
        compiled = (_PolicyException(each, self._environment) for each in documents)
        on_payload = (request := current_request()) is not None and request.mode != "Kubernetes"
        self._exceptions = [each for each in compiled if each.is_for_objects or on_payload]
        self._ignore_failures = ignore_failures
        # A cluster can have an exception per namespace, and most cannot apply to a given object.
        self._candidates = lru_cache(maxsize=4096)(self._possible_in)

    def __bool__(self) -> bool:
        return bool(self._exceptions)

    def waiver(self, subject: Subject) -> Waiver:
        """Raises EvaluationError if an exception's conditions cannot be decided."""
        return _granted(self._hits(subject, ignore_failures=self._ignore_failures))

    def waiver_of_write(self, subject: Subject, *, reads_allowances: bool) -> Waiver:
        """An exception that the policy would not notice exempts whole.

        One that cannot be decided raises whatever `failurePolicy` says: it may forbid the write.
        """
        hits = self._hits(subject, ignore_failures=False)
        if hits and not reads_allowances:
            return Waiver(verdict=_exempted(hits))
        return _granted(hits)

    def _hits(self, subject: Subject, *, ignore_failures: bool) -> list[_PolicyException]:
        scope = self._environment.scope(subject)
        return [
            each
            for each in self._candidates(subject.ref.namespace)
            if each.conditions.hold(scope, ignore_failures=ignore_failures)
        ]

    def _possible_in(self, namespace: str) -> list[_PolicyException]:
        return [e for e in self._exceptions if not namespace or e.only_namespace in ("", namespace)]


def noting_whether_it_would_fail(exempted: Verdict, otherwise: Verdict) -> Verdict:
    """An exception that hides an error is still needed, so that counts as failing."""
    would_fail = "true" if otherwise.outcome in (Outcome.FAIL, Outcome.ERROR) else "false"
    return exempted._replace(properties=(*exempted.properties, (WOULD_FAIL_PROPERTY, would_fail)))


def _granted(hits: list[_PolicyException]) -> Waiver:
    if not hits:
        return _NO_WAIVER
    if whole := [hit for hit in hits if not hit.images and not hit.values]:
        return Waiver(verdict=_exempted(whole))
    images = [image for hit in hits for image in hit.images]
    values = [value for hit in hits for value in hit.values]
    return Waiver(allowances={"allowedImages": images, "allowedValues": values})


def _exempted(hits: list[_PolicyException]) -> Verdict:
    chosen = max(hits, key=lambda hit: hit.priority)
    word = "passed" if chosen.outcome is Outcome.PASS else "skipped"
    keys = ", ".join(hit.key.qualified_name for hit in hits)
    properties = chosen.properties | {EXCEPTIONS_PROPERTY: ",".join(hit.key.name for hit in hits)}
    message = f"rule is {word} due to policy exception: {keys}"
    return Verdict("", chosen.outcome, message, tuple(properties.items()))


def check_exception(document: Json) -> None:
    Exceptions([document])
