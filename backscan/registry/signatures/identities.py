"""Whom a Fulcio certificate was issued to."""

from cryptography import x509
from cryptography.hazmat import asn1

from backscan.digests import digest_of
from backscan.errors import UnsupportedError
from backscan.registry.signatures.signed import RejectedError
from backscan.registry.verifiers import Verifier
from backscan.values.regexes import has_match

_FULCIO = "1.3.6.1.4.1.57264.1."
# Fulcio's first six extensions hold bare text, and the later ones DER.
_BARE = {
    name: f"{_FULCIO}{number}"
    for number, name in enumerate(
        (
            *("Issuer", "githubWorkflowTrigger", "githubWorkflowSha", "githubWorkflowName"),
            *("githubWorkflowRepository", "githubWorkflowRef"),
        ),
        start=1,
    )
}
_USERNAME, _ISSUER = f"{_FULCIO}7", f"{_FULCIO}8"


def extension_oid(name: str) -> str:
    if name not in _BARE and not name.removeprefix(_FULCIO).isdecimal():
        raise UnsupportedError(f"the certificate extension {name} is not supported")
    return _BARE.get(name) or _FULCIO + name.removeprefix(_FULCIO)


def check_identity(certificate: x509.Certificate, verifier: Verifier) -> str:
    """Returns what stands for the signer, whose key is new for every signature."""
    subjects = _subjects(certificate)
    issuer = _extension(certificate, _ISSUER) or _extension(certificate, _BARE["Issuer"])
    fitting = [
        each
        for each in verifier.identities
        if not each.subject or any(_fits(subject, each.subject) for subject in subjects)
    ]
    if not fitting:
        raise RejectedError(f"subject mismatch: received {', '.join(subjects) or 'none'}")
    if not any(_fits(issuer, each.issuer) for each in fitting):
        raise RejectedError(f"issuer mismatch: received {issuer or 'none'}")
    for name, pattern in verifier.extensions:
        if not _fits(value := _extension(certificate, extension_oid(name)), (pattern,)):
            raise RejectedError(f"extension mismatch: received {value or 'none'} for {name}")
    return digest_of([issuer, subjects])


def _fits(text: str, patterns: tuple[str, ...]) -> bool:
    return all(text and has_match(text, pattern) for pattern in patterns)


def _subjects(certificate: x509.Certificate) -> list[str]:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return []
    others = names.get_values_for_type(x509.OtherName)
    return [
        *names.get_values_for_type(x509.RFC822Name),
        *names.get_values_for_type(x509.UniformResourceIdentifier),
        *(asn1.decode_der(str, e.value) for e in others if e.type_id.dotted_string == _USERNAME),
    ]


def _extension(certificate: x509.Certificate, oid: str) -> str:
    for each in certificate.extensions:
        if each.oid.dotted_string == oid:
            value: bytes = each.value.public_bytes()
            return value.decode() if oid in _BARE.values() else asn1.decode_der(str, value)
    return ""
