"""Finds what is attached to a digest, by tag and by referrers, and has each piece checked."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from backscan.errors import UnsupportedError
from backscan.registry.live.client import MOST_ATTACHMENTS, Client, Descriptor, Manifest
from backscan.registry.protocol import Question, RegistryError, Repository, Verification
from backscan.registry.signatures import cosign, formats, notary
from backscan.registry.signatures.signed import RejectedError, parsed
from backscan.registry.signatures.trust_root import TrustRoots

_EMPTY_TYPE = "application/vnd.oci.empty.v1+json"
_SIGNATURE_TYPES = (formats.BUNDLE, "application/vnd.dev.cosign.artifact.")
_MOST_PAYLOAD_BYTES = 64 * 2**20
_SECONDS = 120
_MOST_PROBLEMS = 3

# Gives the signers and the payload, or None for what is of another type. Raises RejectedError.
_Check = Callable[[], tuple[list[str], Any] | None]


class Search:
    """Answers one question."""

    def __init__(self, client: Client, roots: TrustRoots, question: Question) -> None:
        self._client, self._roots, self._question = client, roots, question
        self._bytes, self._deadline = 0, time.monotonic() + _SECONDS

    def verify(self, repository: Repository, digests: tuple[str, ...]) -> Verification:
        question, attestation = self._question, self._question.attestation
        is_referrer = attestation and attestation.is_referrer
        find = partial(self._artifacts, repository) if is_referrer else self._signatures
        signers: list[str] = []
        payloads: list[Any] = []
        problems: list[str] = []
        undecided = None
        for check in (check for digest in digests for check in find(digest)):
            self._check_time()
            try:
                if verified := check():
                    signers += verified[0]
                    payloads += [verified[1]] if attestation and verified[1] not in payloads else []
            except RejectedError as error:
                problems.append(str(error))
            except UnsupportedError as error:
                undecided = error
            if signers and not attestation and not question.wants_every_signer:
                break
        # One good signature is enough, but an attestation that went unread could be the bad one.
        if undecided and (attestation or question.wants_every_signer or not signers):
            raise undecided
        if signers:
            return Verification(sorted(set(signers)), payloads)
        wanted = f"attestations of type {attestation.type}" if attestation else "signatures"
        reasons = "; ".join(list(dict.fromkeys(problems))[:_MOST_PROBLEMS])
        problem = f"no matching {wanted}: {reasons}" if reasons else f"no {wanted} found"
        return Verification([], [], problem)

    def _signatures(self, digest: str) -> Iterator[_Check]:
        question = self._question
        if question.verifier.is_notary:
            referring = self._referrers(question.source, digest, (notary.ARTIFACT_TYPE,))
        else:
            suffix = "att" if question.attestation else "sig"
            tag = f"{question.tag_prefix}{digest.replace(':', '-')}.{suffix}"
            if tagged := self._client.find_manifest(question.source, tag):
                yield from self._layers(tagged.manifest, digest)
            referring = self._referrers(question.source, digest, _SIGNATURE_TYPES)
        for _, manifest in referring:
            yield from self._layers(manifest, digest)

    def _layers(self, manifest: Manifest, digest: str) -> Iterator[_Check]:
        for layer in _bounded(manifest.layers or [], self._question.source):
            yield partial(self._check_layer, layer, digest)

    def _check_layer(self, layer: Descriptor, digest: str) -> tuple[list[str], Any] | None:
        verifier, attestation = self._question.verifier, self._question.attestation
        if verifier.is_notary:
            if layer.media_type not in notary.ENVELOPES:
                return None
            return [notary.verify(layer.media_type, self._blob(layer), digest, verifier)], None
        wanted = (formats.BUNDLE, formats.ENVELOPE if attestation else formats.SIMPLE_SIGNING)
        if not layer.media_type.startswith(wanted):
            return None
        signed = formats.read(layer.media_type, self._blob(layer), layer.annotations or {})
        claim = cosign.claim_of(signed)
        if claim.type != (attestation.type if attestation else cosign.SIGNATURE):
            return None
        return [cosign.verify(signed, claim, digest, verifier, self._roots)], claim.statement

    def _artifacts(self, repository: Repository, digest: str) -> Iterator[_Check]:
        assert self._question.attestation
        wanted = self._question.attestation.type
        for own_digest, manifest in self._referrers(repository, digest, (wanted,)):
            if wanted == (
                manifest.artifact_type or (manifest.config and manifest.config.media_type)
            ):
                yield partial(self._check_artifact, repository, own_digest, manifest, digest)

    def _check_artifact(
        self, repository: Repository, own_digest: str, manifest: Manifest, digest: str
    ) -> tuple[list[str], Any]:
        if not manifest.subject or manifest.subject.digest != digest or not manifest.layers:
            raise RejectedError("the artifact is empty, or is about another image")
        search = Search(self._client, self._roots, self._question._replace(attestation=None))
        signed = search.verify(repository, (own_digest,))
        if not signed.signers:
            raise RejectedError(signed.problem)
        try:
            return signed.signers, parsed(self._blob(manifest.layers[0], repository))
        except RejectedError:
            raise UnsupportedError("a signed artifact that is not JSON is not supported") from None

    def _referrers(
        self, repository: Repository, digest: str, types: tuple[str, ...]
    ) -> Iterator[tuple[str, Manifest]]:
        """Those that may be of the types: an index does not always give the right one."""
        listed = [
            each
            for each in self._client.referrers(repository, digest)
            if (each.artifact_type or _EMPTY_TYPE).startswith((*types, _EMPTY_TYPE))
        ]
        for each in _bounded(listed, repository):
            self._check_time()
            if found := self._client.find_manifest(repository, each.digest):
                yield each.digest, found.manifest

    def _check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise RegistryError(
                f"{self._question.source} took over {_SECONDS} seconds for an image"
            )

    def _blob(self, layer: Descriptor, repository: Repository | None = None) -> bytes:
        repository = repository or self._question.source
        if self._bytes > _MOST_PAYLOAD_BYTES:
            size = _MOST_PAYLOAD_BYTES // 2**20
            raise RegistryError(f"an image of {repository} has more than {size} MiB attached")
        # However small it is, so that their number is bounded too.
        self._bytes += 2**18
        content = self._client.blob(repository, layer.digest)
        self._bytes += len(content)
        return content


def _bounded(attachments: list[Descriptor], repository: Repository) -> list[Descriptor]:
    if len(attachments) > MOST_ATTACHMENTS:
        problem = f"has more than {MOST_ATTACHMENTS} signatures or attestations"
        raise RegistryError(f"an image of {repository} {problem}")
    return attachments
