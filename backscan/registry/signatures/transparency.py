"""Has `sigstore` check, offline, that logs hold a signature and a certificate.

Its public verifier takes only keyless bundles with every proof in them, so its parts are used.
"""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
import rfc8785
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from cryptography.hazmat.primitives.serialization import load_der_public_key, load_pem_public_key
from sigstore._internal.sct import verify_sct
from sigstore._internal.trust import CTKeyring, Keyring, RekorKeyring
from sigstore._utils import KeyID
from sigstore.errors import Error as SigstoreError
from sigstore.models import TransparencyLogEntry
from sigstore_models.common.v1 import PublicKey, PublicKeyDetails
from sigstore_models.rekor.v1 import TransparencyLogEntry as EntryModel

from backscan.errors import UnsupportedError
from backscan.objects import Json, dig
from backscan.registry.signatures.keys import der_of
from backscan.registry.signatures.signed import RejectedError, Signed, parsed, well_formed
from backscan.registry.signatures.trust_root import Log

_CURVES = {
    256: PublicKeyDetails.PKIX_ECDSA_P256_SHA_256,
    384: PublicKeyDetails.PKIX_ECDSA_P384_SHA_384,
    521: PublicKeyDetails.PKIX_ECDSA_P521_SHA_512,
}


def logged_time(
    entry: Json, signed: Signed, key: PublicKeyTypes, logs: Sequence[Log], stamped: datetime | None
) -> datetime | None:
    """When the log took the signature, if it vouches for that. Raises RejectedError."""
    with well_formed("transparency-log entry"):
        promise = dig(entry, "inclusionPromise", "signedEntryTimestamp")
        # Only the promise covers the time: an inclusion proof does not.
        time = datetime.fromtimestamp(int(entry["integratedTime"]), UTC) if promise else None
        moment = time or stamped or datetime.now(UTC)
        keyring = _keyring([log for log in logs if log.period.covers(moment)])
        body = b64decode(entry["canonicalizedBody"])
        try:
            if promise:
                _check_promise(entry, body, b64decode(promise), keyring)
            if not promise or dig(entry, "inclusionProof", "checkpoint"):
                model = EntryModel.from_json(msgspec.json.encode({"logIndex": "0"} | entry))
                TransparencyLogEntry(model)._verify(RekorKeyring(keyring))
        except SigstoreError:
            raise RejectedError("its transparency-log proof is not from a trusted log") from None
        if not _records(parsed(body), signed, key):
            raise RejectedError("its transparency-log entry is of another signature")
        return time


def check_sct(chain: Sequence[x509.Certificate], logs: Sequence[Log]) -> None:
    issued = chain[0].not_valid_before_utc
    keyring = _keyring([log for log in logs if log.period.covers(issued)])
    try:
        verify_sct(chain[0], list(chain[1:]), CTKeyring(keyring))
    except (SigstoreError, IndexError):
        problem = "the certificate has no timestamp (SCT) from a trusted certificate log"
        raise RejectedError(problem) from None


def _check_promise(entry: Json, body: bytes, promise: bytes, keyring: Keyring) -> None:
    log_id = b64decode(entry["logId"]["keyId"])
    promised: Any = {
        "body": b64encode(body).decode(),
        "integratedTime": int(entry["integratedTime"]),
        "logID": log_id.hex(),
        "logIndex": int(entry.get("logIndex", 0)),
    }
    keyring.verify(key_id=KeyID(log_id), signature=promise, data=rfc8785.dumps(promised))


def _records(body: Json, signed: Signed, key: PublicKeyTypes) -> bool:
    """Whether the entry is of this very signature, content and key."""
    spec = body["spec"]
    match body["kind"], body["apiVersion"]:
        case "hashedrekord", "0.0.1":
            content, digest = signed.message, bytes.fromhex(spec["data"]["hash"]["value"])
            pairs = [(spec["signature"]["content"], spec["signature"]["publicKey"]["content"])]
        case "dsse", "0.0.1":
            content, digest = signed.payload, bytes.fromhex(spec["payloadHash"]["value"])
            pairs = [(each["signature"], each["verifier"]) for each in spec["signatures"]]
        case "hashedrekord", "0.0.2":
            spec = spec["hashedRekordV002"]
            content, digest = signed.message, b64decode(spec["data"]["digest"])
            pairs = [(spec["signature"]["content"], spec["signature"]["verifier"])]
        case "dsse", "0.0.2":
            spec = spec["dsseV002"]
            content, digest = signed.payload, b64decode(spec["payloadHash"]["digest"])
            pairs = [(each["content"], each["verifier"]) for each in spec["signatures"]]
        case kind, version:
            raise UnsupportedError(f"log entries of kind {kind} {version} are not supported")
    return hashlib.new(f"sha{8 * len(digest)}", content).digest() == digest and any(
        b64decode(signature) == signed.signature and _key_of(verifier) == key
        for signature, verifier in pairs
    )


def _key_of(verifier: str | Json) -> PublicKeyTypes:
    if isinstance(verifier, str):
        pem = b64decode(verifier)
        is_certificate = b"BEGIN CERTIFICATE" in pem
        if is_certificate:
            return x509.load_pem_x509_certificate(pem).public_key()
        return load_pem_public_key(pem)
    if der := dig(verifier, "x509Certificate", "rawBytes"):
        return x509.load_der_x509_certificate(b64decode(der)).public_key()
    return load_der_public_key(b64decode(verifier["publicKey"]["rawBytes"]))


def _keyring(logs: Sequence[Log]) -> Keyring:
    keys = [(b64encode(der_of(log.key)), _details(log.key)) for log in logs]
    return Keyring([PublicKey(raw_bytes=raw, key_details=details) for raw, details in keys])


def _details(key: PublicKeyTypes) -> PublicKeyDetails:
    if isinstance(key, ec.EllipticCurvePublicKey):
        return _CURVES[key.key_size]
    if isinstance(key, rsa.RSAPublicKey):
        return PublicKeyDetails.PKIX_RSA_PKCS1V15_2048_SHA256
    return PublicKeyDetails.PKIX_ED25519
