"""Kyverno's ImageValidatingPolicy and its namespaced form: a ValidatingPolicy that can verify."""

from dataclasses import replace

from backscan.engine.cel.environment import CelVariables
from backscan.engine.cel.kyverno_checks import KyvernoChecks
from backscan.engine.cel.validating_policy import compile_validating_policy
from backscan.engine.images.cel_attestors import NamedAttestor, read_attestation
from backscan.engine.images.cel_selection import ImageSelection
from backscan.engine.images.cel_session import Session
from backscan.engine.pod_templates import pod_spec_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.cel.library.registries import READER
from backscan.lookups.images import ImageLookups, image_named, read_credentials
from backscan.objects import Json
from backscan.policies.compiled import Companions, Validation
from backscan.results import Outcome, Verdict
from backscan.values.wildcards import wildcard_match

_MOST_COMBINATIONS = 1000
_PROBLEMS_PROPERTY = "verification"


def compile_image_policy(document: Json, companions: Companions, *, all_rules: bool) -> Validation:
    validation = compile_validating_policy(
        document, companions, all_rules=all_rules, kind_of_checks=ImageChecks
    )
    # It reads the images and the Pod's status without naming them, so no verdict is shared.
    return replace(validation, reading_for=lambda _type: None)


class ImageChecks(KyvernoChecks):
    names = ("images", "attestors", "attestations", "ref")

    def __init__(self, spec: Field, policy_namespace: str, *, as_admission: bool) -> None:
        super().__init__(spec, policy_namespace, as_admission=as_admission)
        self._policy_namespace = policy_namespace
        self._selection = ImageSelection(spec, self._environment)
        self._credentials = read_credentials(spec["credentials"])
        for listed in (spec["attestors"], spec["attestations"], spec["images"]):
            names = [each["name"].text() for each in listed.elements()]
            if len(set(names)) < len(names):
                raise listed.error("has one name twice", "rename one of them")
        attestors = [NamedAttestor(e, self._environment) for e in spec["attestors"].elements()]
        attestations = map(read_attestation, spec["attestations"].elements())
        self._named = {
            "attestors": {each.name: each for each in attestors},
            "attestations": {each.name: each for each in attestations},
        }
        self.refusal = next((each.refusal for each in attestors if each.refusal), "")
        self._is_required = spec["validationConfigurations"]["required"].flag(True)
        self._needs_digest = spec["validationConfigurations"]["verifyDigest"].flag(True)

    def _validate(self, scope: CelVariables) -> tuple[Verdict]:
        subject = scope.subject
        lookups = ImageLookups(
            subject.lookups,
            self._credentials,
            policy_namespace=self._policy_namespace,
            namespace=subject.ref.namespace,
            pod_spec=pod_spec_of(subject.resource),
        )
        session = scope[READER] = Session(lookups, self._selection, scope)
        scope.update(self._named)
        scope["images"] = self._selection.images(scope)
        try:
            verdict = self._over_all_payloads(scope, session)
            if verdict.outcome is Outcome.PASS and (problem := self._unmet(scope, session)):
                verdict = Verdict("", Outcome.FAIL, problem)
        except EvaluationError as error:
            return (Verdict("", Outcome.ERROR, f"failed to evaluate policy: {error}"),)
        properties = verdict.properties
        if verdict.outcome is Outcome.FAIL and session.problems:
            properties += ((_PROBLEMS_PROPERTY, "; ".join(session.problems)),)
        message = "; ".join((verdict.message, *session.drifts))
        return (Verdict("", verdict.outcome, message, properties),)

    def _over_all_payloads(self, scope: CelVariables, session: Session) -> Verdict:
        """As in a classic rule, every verified statement must satisfy the policy."""
        for _ in range(_MOST_COMBINATIONS):
            scope.pop("variables", None)
            (verdict,) = super()._validate(scope)
            if verdict.outcome is not Outcome.PASS or not session.choose_next_payloads():
                return verdict
        raise EvaluationError(f"there are over {_MOST_COMBINATIONS} ways to pair attestations")

    def _unmet(self, scope: CelVariables, session: Session) -> str:
        """What `validationConfigurations` objects to."""
        allowed = scope["exceptions"]["allowedImages"]
        for image in (each for group in scope["images"].values() for each in group):
            if any(wildcard_match(pattern, image) for pattern in allowed):
                continue
            if self._is_required and image not in session.verified:
                if image in session.errors:
                    raise session.errors[image]
                return f"image {image} is not verified"
            if self._needs_digest and not image_named(image).digest:
                return f"image {image} does not have a digest"
        return ""
