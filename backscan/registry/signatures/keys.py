"""Public keys and certificates as policies give them, and the check of one signature."""

import hashlib
import re
from functools import lru_cache

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes

from backscan.errors import UnsupportedError
from backscan.registry.signatures.signed import RejectedError

_PEM_KEY = re.compile(r"-----BEGIN ((?:RSA )?PUBLIC KEY)-----[^-]*-----END \1-----")
_CURVE_HASHES = {384: "sha384", 521: "sha512"}


@lru_cache(maxsize=256)
def public_keys(text: str) -> tuple[PublicKeyTypes, ...]:
    """The error quotes nothing, since the text can come from a Secret."""
    try:
        blocks = [each[0].encode() for each in _PEM_KEY.finditer(text)]
        if blocks and len(blocks) == text.count("-----BEGIN"):
            return tuple(map(serialization.load_pem_public_key, blocks))
    except (ValueError, UnsupportedAlgorithm):
        pass
    raise UnsupportedError("a key is not a public key in PEM form")


@lru_cache(maxsize=256)
def each_key(text: str) -> tuple[str, ...]:
    """Spelt in one way, however they were wrapped."""
    pem, info = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return tuple(key.public_bytes(pem, info).decode() for key in public_keys(text))


@lru_cache(maxsize=256)
def certificates(text: str) -> tuple[x509.Certificate, ...]:
    try:
        return tuple(x509.load_pem_x509_certificates(text.encode()))
    except (ValueError, x509.InvalidVersion):
        raise UnsupportedError("a certificate is not in PEM form") from None


def der_of(key: PublicKeyTypes) -> bytes:
    der, info = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_bytes(der, info)


def fingerprint(key: PublicKeyTypes) -> str:
    return hashlib.sha256(der_of(key)).hexdigest()


def hash_named(name: str) -> hashes.HashAlgorithm:
    algorithm: hashes.HashAlgorithm = getattr(hashes, name.upper())()
    return algorithm


def check_signature(key: PublicKeyTypes, signature: bytes, message: bytes, hash_name: str) -> None:
    names = [hash_name]
    if isinstance(key, ec.EllipticCurvePublicKey) and key.key_size in _CURVE_HASHES:
        # cosign 3 takes the hash that goes with the curve, where cosign 2 took SHA-256.
        names += [_CURVE_HASHES[key.key_size]] if hash_name == "sha256" else []
    for algorithm in map(hash_named, names):
        try:
            if isinstance(key, ec.EllipticCurvePublicKey):
                return key.verify(signature, message, ec.ECDSA(algorithm))
            if isinstance(key, rsa.RSAPublicKey):
                return key.verify(signature, message, padding.PKCS1v15(), algorithm)
            if isinstance(key, ed25519.Ed25519PublicKey):
                return key.verify(signature, message)
        except InvalidSignature:
            continue
    raise RejectedError("invalid signature: made by another key, or its payload was changed")
