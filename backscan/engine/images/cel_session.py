"""What the verifying functions of an ImageValidatingPolicy do, and learn, for one object."""

from typing import Any

from backscan.engine.cel.environment import CelVariables
from backscan.engine.images.cel_attestors import NamedAttestation, NamedAttestor
from backscan.engine.images.cel_selection import ImageSelection
from backscan.engine.images.counting import distinct_signers
from backscan.engine.images.references import running_digests
from backscan.errors import EvaluationError, UnsupportedError
from backscan.languages.cel.library.registries import ImageReader
from backscan.lookups.images import ImageLookups, image_named
from backscan.registry.protocol import Verification


class Session(ImageReader):
    def __init__(
        self, images: ImageLookups, selection: ImageSelection, scope: CelVariables
    ) -> None:
        super().__init__(images)
        self._selection, self._scope = selection, scope
        self.verified: set[str] = set()
        # For the result's message, and in the order in which they were met.
        self.drifts: dict[str, None] = {}
        self.problems: dict[str, None] = {}
        # An expression can get past an error, as `||` does.
        self.errors: dict[str, EvaluationError] = {}
        # Where an attestation has several payloads, which one `extractPayload` is to give.
        self.choices: dict[tuple[str, str], int] = {}
        self.payloads: dict[tuple[str, str], list[Any]] = {}

    def count_verified(self, image: str, attestors: list[Any], attestation: Any = None) -> int:
        if not all(isinstance(each, NamedAttestor) for each in attestors):
            raise UnsupportedError("an image is verified by a list of the policy's attestors")
        if attestation is not None and not isinstance(attestation, NamedAttestation):
            raise UnsupportedError("that is not one of the policy's attestations")
        if not self._selection.selects(image, self._scope):
            return 0
        try:
            count = min(
                self._count(image, running, attestors, attestation)
                for running in running_digests(self._scope.subject, image_named(image))
            )
        except EvaluationError as error:
            self.errors[image] = UnsupportedError(f"failed to verify image {image}: {error}")
            raise self.errors[image] from None
        if count:
            self.verified.add(image)
        return count

    def payload(self, image: str, attestation: Any) -> Any:
        key = image, attestation.name if isinstance(attestation, NamedAttestation) else ""
        if not (payloads := self.payloads.get(key)):
            problem = f"no such attestation of {image} has been verified"
            raise UnsupportedError(f"{problem}; call verifyAttestationSignatures first")
        return payloads[self.choices.setdefault(key, 0)]

    def choose_next_payloads(self) -> bool:
        """False once every combination of the payloads that were read has been chosen."""
        for key in reversed(list(self.choices)):
            if self.choices[key] + 1 < len(self.payloads[key]):
                self.choices[key] += 1
                return True
            del self.choices[key]
        return False

    def _count(
        self,
        text: str,
        running: str,
        attestors: list[NamedAttestor],
        attestation: NamedAttestation | None,
    ) -> int:
        image = image_named(text)
        location, groups = self.images.location(image, running), []
        for each in attestors:
            found = each.resolve(self._scope).verify(
                self.images,
                image,
                location,
                attestation.attestation if attestation else None,
                wants_every_signer=len(attestors) > 1,
            )
            groups.append(found.signers)
            self._note(text, each.name, found)
            if attestation:
                kept = self.payloads.setdefault((text, attestation.name), [])
                kept += [payload for payload in found.payloads if payload not in kept]
        return distinct_signers(groups)

    def _note(self, image: str, attestor: str, found: Verification) -> None:
        if found.drift:
            self.drifts[f"{image}: {found.drift}"] = None
        if found.problem:
            self.problems[f"{image}: {attestor}: {found.problem}"] = None
