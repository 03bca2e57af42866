"""A `verifyImages` rule. It gives a result for each image and entry."""

from collections.abc import Iterator, Sequence

from backscan.cluster.catalog import ResourceType
from backscan.engine.classic.autogen import Rule
from backscan.engine.classic.conditions import unmet_message
from backscan.engine.classic.exceptions import PolicyException, exception_finder
from backscan.engine.classic.images import images_of
from backscan.engine.classic.rules import RuleCheck, RuleJudge, ValidateRule
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import explained
from backscan.engine.images.classic_entry import ImageEntry
from backscan.engine.images.references import running_digests
from backscan.engine.pod_templates import as_pod, is_namesake, pod_spec_of
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.lookups.images import ImageLookups
from backscan.objects import Json
from backscan.policies.compiled import Subject
from backscan.policies.roles import DocumentKey
from backscan.results import FINDING_OUTCOMES, Outcome, Verdict
from backscan.values.images import Image

_IMAGE_PROPERTY = "image"

# Each image with its `image` variable, and the entries that select it.
_Selected = list[tuple[Image, Json, list[ImageEntry]]]


class ImageRule(ValidateRule):
    def __init__(self, rule: Rule, policy: DocumentKey) -> None:
        self._entries = [ImageEntry(each) for each in rule.field["verifyImages"].elements()]
        self._policy_namespace = policy.namespace
        super().__init__(rule, policy)
        self.refusal = next((each.refusal for each in self._entries if each.refusal), "")

    def judge_for(
        self, resource_type: ResourceType, exceptions: Sequence[PolicyException]
    ) -> RuleJudge | None:
        selects = self.match.for_type(resource_type)
        if selects is None or (
            self._is_generated and is_namesake(resource_type.group, resource_type.kind)
        ):
            return None
        find = exception_finder(exceptions, self._policy, self.name, resource_type)

        def judge(subject: Subject, scope: Scope) -> Verdict | list[Verdict] | None:
            if not selects(subject):
                return None
            scope = self._context(self._with_images(subject, scope))
            if not (selected := self._selected(subject, scope)):
                return None
            try:
                decision = self._preconditions(scope)
            except EvaluationError as error:
                raise explained("failed to evaluate preconditions", error) from None
            if not decision.holds:
                return Verdict(self.name, Outcome.SKIP, unmet_message(decision))
            if find and (found := find(subject, scope)):
                return self._reported(self._excepted(subject, scope, found), scope)
            verdicts = dict.fromkeys(self._verdicts(selected, subject, scope))
            return [self._reported(each, scope) or each for each in verdicts]

        return judge

    def _compile_check(self, rule: Field, policy_namespace: str) -> RuleCheck:
        def first_finding(subject: Subject, scope: Scope) -> Verdict | None:
            verdicts = self._verdicts(self._selected(subject, scope), subject, scope)
            return next((each for each in verdicts if each.outcome in FINDING_OUTCOMES), None)

        return first_finding

    def _selected(self, subject: Subject, scope: Scope) -> _Selected:
        resource, kind = subject.resource, subject.ref.kind
        if kind in self._extractors:
            # By place, since two images with one key would hide each other.
            extractors = {kind: [each._replace(key="") for each in self._extractors[kind]]}
            groups = images_of(resource, extractors)
        else:
            pod = as_pod(resource) if self._is_generated else None
            groups = images_of(pod | {"kind": "Pod"} if pod else resource)
        found = {_image_of(each): each for group in groups.values() for each in group.values()}
        return [
            (image, parts, entries)
            for image, parts in found.items()
            if (entries := [each for each in self._entries if each.selects(image, scope)])
        ]

    def _verdicts(self, selected: _Selected, subject: Subject, scope: Scope) -> Iterator[Verdict]:
        for image, parts, entries in selected:
            own_scope = scope if "image" in scope.deferred else scope.bind({"image": parts})
            for running in running_digests(subject, image):
                said = {e: self._said(e, image, running, subject, own_scope) for e in entries}
                is_verified = any(each and each[0] is Outcome.PASS for each in said.values())
                for entry, answer in said.items():
                    outcome, message = answer or _unattested(entry, image, is_verified)
                    if outcome is Outcome.PASS and entry.needs_digest and not image.digest:
                        outcome, message = Outcome.FAIL, f"missing digest for {image.reference}"
                    properties = ((_IMAGE_PROPERTY, image.reference),)
                    yield Verdict(self.name, outcome, message, properties)

    def _said(
        self, entry: ImageEntry, image: Image, running: str, subject: Subject, scope: Scope
    ) -> tuple[Outcome, str] | None:
        """None if the entry names no attestor."""
        name = image.reference
        try:
            if entry.skips(image, scope):
                return Outcome.SKIP, f"skipping image reference {name}"
            demands = entry.demands(scope)
            if not demands.signatures and not demands.attestations:
                return None
            images = ImageLookups(
                subject.lookups,
                demands.credentials,
                policy_namespace=self._policy_namespace,
                namespace=subject.ref.namespace,
                pod_spec=pod_spec_of(subject.resource),
            )
            problem, drift = entry.check(demands, images, image, running, scope)
        except EvaluationError as error:
            return Outcome.ERROR, f"failed to verify image {name}: {error}"
        what = "attestations" if demands.attestations else "signatures"
        message = problem or f"verified image {what} for {name}"
        return Outcome.FAIL if problem else Outcome.PASS, "; ".join(filter(None, (message, drift)))


def _unattested(entry: ImageEntry, image: Image, is_verified: bool) -> tuple[Outcome, str]:
    if is_verified:
        return Outcome.PASS, f"another entry verified {image.reference}"
    if entry.is_required:
        return Outcome.FAIL, f"unverified image {image.reference}: no entry of the rule verified it"
    if entry.needs_digest:
        return Outcome.PASS, f"{image.reference} has a digest"
    return Outcome.SKIP, f"nothing is asked of {image.reference}"


def _image_of(parts: Json) -> Image:
    return Image(*(parts.get(name, "") for name in Image._fields))
