"""Reads the attestors and attestations of an ImageValidatingPolicy, as values of its CEL."""

from collections.abc import Callable
from dataclasses import dataclass

from backscan.engine.cel.environment import CelVariables, Environment, Expression
from backscan.engine.images.attestors import (
    UNRESOLVED,
    Attestor,
    certificates_in,
    check_keyless,
    extensions_in,
    identity_in,
    keys_in,
    only_one,
    pairs_in,
    refuse_kms,
    with_keys,
)
from backscan.errors import PolicyError, UnsupportedError
from backscan.fields import Field
from backscan.languages.cel.values import Opaque
from backscan.registry.protocol import Attestation
from backscan.registry.verifiers import HASHES, Identity, Trust, Verifier

_PUBLIC_TUF = "https://tuf-repo-cdn.sigstore.dev"

# Gives the text of a field that holds an expression.
_Evaluate = Callable[[Field], str]


@dataclass(frozen=True, slots=True)
class NamedAttestation(Opaque):
    type_name = "imageverify.Attestation"
    name: str
    attestation: Attestation


def read_attestation(field: Field) -> NamedAttestation:
    form = only_one(field, "intoto", "referrer")
    attestation = Attestation(field[form]["type"].required().text(), form == "referrer")
    return NamedAttestation(field["name"].required().text(), attestation)


class NamedAttestor(Opaque):
    """`refusal` says why it cannot be used, if so."""

    type_name = "imageverify.Attestor"

    def __init__(self, field: Field, environment: Environment) -> None:
        self.name, self.refusal = field["name"].required().text(), ""
        self._field = field
        self._expressions: dict[str, Expression] = {}

        def postpone(expression: Field) -> str:
            self._expressions[expression.path] = environment.compile(expression)
            return UNRESOLVED

        try:
            self._constant = _attestor(field, postpone)
        except UnsupportedError as error:
            self.refusal = f"attestor {self.name}: {error}"

    def resolve(self, scope: CelVariables) -> Attestor:
        """Raises EvaluationError."""

        def evaluate(expression: Field) -> str:
            text = self._expressions[expression.path].evaluate(scope)
            if not isinstance(text, str) or not text.strip():
                raise expression.error("must give a string that is not empty")
            return text

        try:
            return _attestor(self._field, evaluate) if self._expressions else self._constant
        except PolicyError as error:
            raise UnsupportedError(str(error)) from None


def _attestor(field: Field, evaluate: _Evaluate) -> Attestor:
    def given(holder: Field, plain: str = "value") -> Field:
        if not holder["expression"].text():
            return holder[plain]
        only_one(holder, plain, "expression")
        return Field(evaluate(holder["expression"]), holder["expression"].path)

    if only_one(field, "cosign", "notary") == "notary":
        if any(field["notary"]["tsaCerts"].mapping().values()):
            raise UnsupportedError("Notary's timestamps (tsaCerts) are not supported")
        roots = certificates_in(given(field["notary"]["certs"]).required())
        return Attestor(Verifier(is_notary=True, roots=roots))
    cosign = field["cosign"]
    form, source = only_one(cosign, "key", "keyless", "certificate"), cosign["source"]
    own = cosign[form]
    verifier = Verifier(
        annotations=pairs_in(cosign["annotations"]),
        hash=cosign["key"]["hashAlgorithm"].choice(*HASHES, default="sha256"),
        trust=_trust(cosign, given(cosign["trustedRoot"]).text()),
    )
    attestor = Attestor(
        verifier,
        repository=source["repository"].text(),
        tag_prefix=source["tagPrefix"].text(),
        pull_secrets=tuple(each["name"].text() for each in source["PullSecrets"].elements()),
    )
    if form == "key":
        refuse_kms(own["kms"])
        attestor, *others = with_keys(attestor, given(own, "data"))
        if others:
            raise own.error("has more than one key", "give each an attestor of its own")
        return attestor
    if form == "keyless":
        verifier = verifier._replace(
            roots=certificates_in(own["roots"]),
            identities=tuple(_identity(each, evaluate) for each in own["identities"].elements()),
            extensions=extensions_in(own["additionalExtensions"]),
        )
        return attestor._replace(verifier=check_keyless(verifier, own))
    certificate, chain = (certificates_in(given(own[name])) for name in ("cert", "certChain"))
    if not certificate and not chain:
        raise own.error("must have cert or certChain")
    return attestor._replace(verifier=verifier._replace(certificate=certificate, roots=chain))


def _identity(field: Field, evaluate: _Evaluate) -> Identity:
    identity = identity_in(field, has_wildcards=False)
    if (expression := field["subjectExpression"]).text():
        computed = Field({"subjectRegExp": evaluate(expression)}, field.path)
        subject = identity.subject + identity_in(computed, has_wildcards=False).subject
        return identity._replace(subject=subject)
    return identity


def _trust(cosign: Field, trusted_root: str) -> Trust:
    log, tuf = cosign["ctlog"], cosign["tuf"]
    is_public = tuf["mirror"].text().rstrip("/") in ("", _PUBLIC_TUF)
    return Trust(
        ignores_log=log["insecureIgnoreTlog"].flag(),
        log_keys=keys_in(log["rekorPubKey"]),
        log_url=log["url"].text(),
        ignores_sct=log["insecureIgnoreSCT"].flag(),
        sct_keys=keys_in(log["ctLogPubKey"]),
        timestamp_chain=certificates_in(log["tsaCertChain"]),
        trusted_root=trusted_root,
        has_own_tuf=not is_public or any(tuf["root"].mapping().values()),
    )
