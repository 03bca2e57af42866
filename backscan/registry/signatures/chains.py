"""Has `cryptography` validate a code-signing certificate's path."""

from collections.abc import Sequence
from datetime import datetime

from cryptography import x509
from cryptography.x509.oid import ExtendedKeyUsageOID
from cryptography.x509.verification import (
    Criticality,
    ExtensionPolicy,
    Policy,
    PolicyBuilder,
    Store,
    VerificationError,
)

from backscan.registry.signatures.signed import RejectedError

_PURPOSES = {ExtendedKeyUsageOID.CODE_SIGNING, ExtendedKeyUsageOID.ANY_EXTENDED_KEY_USAGE}


def _signs_code(_: Policy, __: x509.Certificate, usage: x509.ExtendedKeyUsage | None) -> None:
    if usage is not None and _PURPOSES.isdisjoint(usage):
        raise ValueError("not for code signing")


def _signs(_: Policy, __: x509.Certificate, usage: x509.KeyUsage | None) -> None:
    if usage is not None and not usage.digital_signature:
        raise ValueError("not for signatures")


_AUTHORITY = ExtensionPolicy.webpki_defaults_ca().may_be_present(
    x509.ExtendedKeyUsage, Criticality.AGNOSTIC, _signs_code
)
_SIGNER = (
    ExtensionPolicy.permit_all()
    .may_be_present(x509.ExtendedKeyUsage, Criticality.AGNOSTIC, _signs_code)
    .may_be_present(x509.KeyUsage, Criticality.AGNOSTIC, _signs)
    .may_be_present(x509.SubjectAlternativeName, Criticality.AGNOSTIC, None)
    .may_be_present(x509.BasicConstraints, Criticality.AGNOSTIC, None)
)


def check_validity(certificate: x509.Certificate, time: datetime) -> None:
    if not certificate.not_valid_before_utc <= time <= certificate.not_valid_after_utc:
        raise RejectedError("the certificate is expired, or was not valid at the time of signing")


def trusted_chain(
    presented: Sequence[x509.Certificate], roots: Sequence[x509.Certificate], time: datetime
) -> list[x509.Certificate]:
    """From the signer's certificate, which is presented first, to one of the roots."""
    check_validity(presented[0], time)
    try:
        builder = PolicyBuilder().store(Store(list(roots))).time(time)
        builder = builder.extension_policies(ca_policy=_AUTHORITY, ee_policy=_SIGNER)
        return builder.build_client_verifier().verify(presented[0], list(presented[1:])).chain
    except (VerificationError, ValueError):
        problem = "the certificate is not one for code signing from a trusted authority"
        raise RejectedError(problem) from None
