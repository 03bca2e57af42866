"""Decides whether one Notary signature is good for a digest and some trusted certificates."""

from base64 import b64decode, urlsafe_b64decode
from datetime import UTC, datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.x509.oid import ExtensionOID

from backscan.errors import UnsupportedError
from backscan.objects import Json
from backscan.registry.signatures import keys
from backscan.registry.signatures.chains import trusted_chain
from backscan.registry.signatures.cosign import check_annotations
from backscan.registry.signatures.signed import RejectedError, parsed, well_formed
from backscan.registry.verifiers import Verifier

ARTIFACT_TYPE = "application/vnd.cncf.notary.signature"
_JWS = "application/jose+json"
ENVELOPES = (_JWS, "application/cose")

_PAYLOAD = "application/vnd.cncf.notary.payload.v1+json"
_SCHEME, _EXPIRY = "io.cncf.notary.signingScheme", "io.cncf.notary.expiry"
# The key decides the algorithm.
_RSA = {2048: "PS256", 3072: "PS384", 4096: "PS512"}
_CURVES = {256: "ES256", 384: "ES384", 521: "ES512"}
_LONGEST_CHAIN = 10


def verify(media_type: str, content: bytes, digest: str, verifier: Verifier) -> str:
    """Returns what stands for the signer. Raises RejectedError and UnsupportedError."""
    if media_type != _JWS:
        raise UnsupportedError("Notary signatures in COSE form are not supported")
    with well_formed("signature"):
        envelope, now = parsed(content), datetime.now(UTC)
        header, payload = (parsed(_bytes(envelope[part])) for part in ("protected", "payload"))
        encoded = envelope["header"]["x5c"][:_LONGEST_CHAIN]
        presented = [x509.load_der_x509_certificate(b64decode(each)) for each in encoded]
        key = presented[0].public_key()
        message = f"{envelope['protected']}.{envelope['payload']}".encode()
        _check_signature(key, header["alg"], _bytes(envelope["signature"]), message)
        if header["cty"] != _PAYLOAD or payload["targetArtifact"]["digest"] != digest:
            raise RejectedError("the signature is for another image")
        check_annotations(payload["targetArtifact"].get("annotations"), verifier)
        if _EXPIRY in header and datetime.fromisoformat(header[_EXPIRY]) < now:
            raise RejectedError("the signature has expired")
        _refuse_unchecked(header, trusted_chain(presented, keys.certificates(verifier.roots), now))
        return keys.fingerprint(key)


def _bytes(text: str) -> bytes:
    return urlsafe_b64decode(text + "==")


def _check_signature(key: PublicKeyTypes, algorithm: str, signature: bytes, message: bytes) -> None:
    try:
        if isinstance(key, rsa.RSAPublicKey) and algorithm == _RSA[key.key_size]:
            hashing = keys.hash_named(f"sha{algorithm[2:]}")
            pss = padding.PSS(padding.MGF1(hashing), padding.PSS.AUTO)
            return key.verify(signature, message, pss, hashing)
        if isinstance(key, ec.EllipticCurvePublicKey) and algorithm == _CURVES[key.key_size]:
            half = len(signature) // 2
            der = encode_dss_signature(*map(int.from_bytes, (signature[:half], signature[half:])))
            return key.verify(der, message, ec.ECDSA(keys.hash_named(f"sha{algorithm[2:]}")))
    except InvalidSignature:
        pass
    raise RejectedError("invalid signature")


def _refuse_unchecked(header: Json, chain: list[x509.Certificate]) -> None:
    if header[_SCHEME] != "notary.x509" or not set(header["crit"]) <= {_SCHEME, _EXPIRY}:
        problem = "Notary signatures by a signing authority or a plugin are not supported"
        raise UnsupportedError(problem)
    for extension in (each for certificate in chain[:-1] for each in certificate.extensions):
        has_responder = isinstance(extension.value, x509.AuthorityInformationAccess) and any(
            each.access_method == x509.OID_OCSP for each in extension.value
        )
        if has_responder or extension.oid == ExtensionOID.CRL_DISTRIBUTION_POINTS:
            problem = "Notary certificates that need a revocation check are not supported"
            raise UnsupportedError(problem)
