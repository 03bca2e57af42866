"""One entry of `verifyImages`: the images that it selects, and what it demands of each."""

from contextlib import suppress
from functools import lru_cache, partial
from itertools import product
from math import prod
from typing import Any, NamedTuple

import msgspec

from backscan.engine.classic.conditions import Conditions, compile_conditions
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import as_text, compile_template, substitute
from backscan.engine.images.attestors import Attestor
from backscan.engine.images.classic_attestors import Demands, read_demands
from backscan.engine.images.counting import tally
from backscan.engine.images.references import spellings
from backscan.errors import EvaluationError, PolicyError, UnsupportedError
from backscan.fields import Field
from backscan.lookups.images import ImageLookups
from backscan.objects import Json, dig
from backscan.registry.protocol import Attestation, Location, MissingImageError, Verification
from backscan.values.images import Image
from backscan.values.wildcards import wildcard_match

_COSIGN_CUSTOM = "https://cosign.sigstore.dev/attestation/v1"
_MOST_COMBINATIONS = 1000


class Checked(NamedTuple):
    # Empty if all is as the entry demands.
    problem: str
    drift: str


class ImageEntry:
    """`refusal` says why it cannot be run, if so."""

    def __init__(self, field: Field) -> None:
        self.refusal, self._path = "", field.path
        self.needs_digest = field["verifyDigest"].flag(True)
        self.is_required = field["required"].flag(True)
        self._uses_cache = field["useCache"].flag(True)
        patterns = [*field["imageReferences"].texts(), *filter(None, [field["image"].text()])]
        if not patterns:
            raise field["imageReferences"].error("is required", "use '*' for every image")
        skipped = field["skipImageReferences"].texts()
        self._patterns = compile_template(Field([patterns, skipped], field.path))
        attestations = field["attestations"].elements()
        self._names = [each["name"].text() for each in attestations]
        self._conditions = [
            list(map(compile_conditions, each["conditions"].elements())) for each in attestations
        ]
        deny = field["validate"]["deny"]
        self._denies = compile_conditions(deny["conditions"]) if deny.present else None
        self._message = field["validate"]["message"].text()
        # Conditions are about a predicate, so their variables are resolved later.
        self._written = field.mapping() | {
            "validate": None,
            "attestations": [each.mapping() | {"conditions": None} for each in attestations],
        }
        self._template = compile_template(Field(self._written, field.path))
        self._read = lru_cache(maxsize=64)(self._read_rendered)
        try:
            self._demands = read_demands(Field(self._template.value or self._written, field.path))
        except UnsupportedError as error:
            self.refusal = str(error)

    def selects(self, image: Image, scope: Scope) -> bool:
        patterns = self._patterns.render(scope)[0]
        return any(wildcard_match(as_text(a), b) for a in patterns for b in spellings(image))

    def skips(self, image: Image, scope: Scope) -> bool:
        """A tag beside a digest says nothing of what runs, so it earns no skip."""
        patterns = self._patterns.render(scope)[1]
        return any(wildcard_match(as_text(each), image.reference) for each in patterns)

    def demands(self, scope: Scope) -> Demands:
        if self._template.constant:
            return self._demands
        return self._read(msgspec.json.encode(self._template.render(scope)))

    def check(
        self, demands: Demands, images: ImageLookups, image: Image, running: str, scope: Scope
    ) -> Checked:
        """Raises EvaluationError."""
        asker = _Asker(images, image, images.location(image, running), self._uses_cache)
        try:
            problem = self._problem(demands, asker, scope)
        except MissingImageError as error:
            problem = f"failed to verify image {image.reference}: {error}"
        return Checked(problem, asker.drift)

    def _read_rendered(self, text: bytes) -> Demands:
        rendered = Field(msgspec.json.decode(text), self._path)
        try:
            _check_filled(self._written, rendered)
            return read_demands(rendered)
        except PolicyError as error:
            raise EvaluationError(str(error)) from None

    def _problem(self, demands: Demands, asker: "_Asker", scope: Scope) -> str:
        for attestors in demands.signatures:
            if not (found := tally(attestors, asker.signatures)).signers:
                return f"failed to verify image {asker.image.reference}: {found.problem}"
        named: dict[str, list[Any]] = {}
        for index, (attestation, sets) in enumerate(demands.attestations):
            verify = partial(asker.attestations, attestation, self._conditions[index], scope)
            for attestors in sets:
                if not (found := tally(attestors, verify)).signers:
                    return (
                        f"image attestations verification failed, verifiedCount: {found.verified}, "
                        f"requiredCount: {found.needed}, error: {asker.image.reference}: "
                        f"{found.problem}"
                    )
                if name := self._names[index]:
                    named.setdefault(name, []).extend(found.payloads)
        return self._denial(named, scope)

    def _denial(self, named: dict[str, list[Any]], scope: Scope) -> str:
        if self._denies is None:
            return ""
        if prod(map(len, named.values())) > _MOST_COMBINATIONS:
            raise EvaluationError(f"there are over {_MOST_COMBINATIONS} ways to pair attestations")
        for predicates in product(*named.values()):
            bound = scope.bind(dict(zip(named, predicates, strict=True)))
            if (decision := self._denies(bound)).holds:
                message = "; ".join(filter(None, (self._message, decision.message)))
                return _worded(message, bound) or "the attestations were denied"
        return ""


class _Asker:
    """Asks about one image."""

    def __init__(
        self, images: ImageLookups, image: Image, location: Location, uses_cache: bool
    ) -> None:
        self.image, self.drift = image, ""
        self._images, self._location, self._uses_cache = images, location, uses_cache

    def signatures(
        self, attestor: Attestor, every: bool, attestation: Attestation | None = None
    ) -> Verification:
        found = attestor.verify(
            self._images,
            self.image,
            self._location,
            attestation,
            wants_every_signer=every,
            uses_cache=self._uses_cache,
        )
        self.drift = found.drift
        return found

    def attestations(
        self,
        attestation: Attestation,
        conditions: list[Conditions],
        scope: Scope,
        attestor: Attestor,
        every: bool,
    ) -> Verification:
        """Its payloads are the predicates, each of which must meet the conditions."""
        found = self.signatures(attestor, every, attestation)
        predicates = [_predicate(attestation, each) for each in found.payloads]
        for predicate in predicates:
            fields: Json = predicate if isinstance(predicate, dict) else {}
            # What the policy has defined is not the predicate's to replace.
            own = {"request", "images", *scope.deferred}
            bound = scope.bind({name: each for name, each in fields.items() if name not in own})
            for decision in (holds(bound) for holds in conditions):
                if not decision.holds:
                    failed = f"attestation checks failed for predicate {attestation.type}"
                    reasons = filter(None, (failed, _worded(decision.message, bound)))
                    return Verification([], [], ": ".join(reasons))
        return found._replace(payloads=predicates)


def _predicate(attestation: Attestation, payload: Any) -> Any:
    predicate = payload if attestation.is_referrer else dig(payload, "predicate")
    if attestation.type == _COSIGN_CUSTOM and isinstance(data := dig(predicate, "Data"), str):
        with suppress(ValueError, RecursionError):
            return predicate | {"Data": msgspec.json.decode(data, type=dict)}
    return predicate


def _worded(message: str, scope: Scope) -> str:
    try:
        return as_text(substitute(message, scope))
    except EvaluationError:
        return message


def _check_filled(written: Any, rendered: Field) -> None:
    """An empty subject, say, would stand for anybody."""
    if isinstance(written, str) and written and not rendered.value:
        raise rendered.error("has a variable that gave nothing")
    if isinstance(written, dict):
        for name, each in zip(rendered.mapping(), written.values(), strict=False):
            _check_filled(each, rendered[name])
    elif isinstance(written, list):
        for each, element in zip(written, rendered.elements(), strict=True):
            _check_filled(each, element)
