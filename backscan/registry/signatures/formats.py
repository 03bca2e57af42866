"""Reads the three forms in which cosign stores a signature."""

from base64 import b64decode, b64encode
from collections.abc import Mapping

from cryptography import x509

from backscan.objects import Json, dig
from backscan.registry.signatures.signed import RejectedError, Signed, parsed, well_formed

SIMPLE_SIGNING = "application/vnd.dev.cosign.simplesigning.v1+json"
ENVELOPE = "application/vnd.dsse.envelope.v1+json"
# Its version follows.
BUNDLE = "application/vnd.dev.sigstore.bundle"

_IN_TOTO = b"application/vnd.in-toto+json"
_ANNOTATION = "dev.sigstore.cosign/"
_MOST_PARTS = 10


def read(media_type: str, content: bytes, annotations: Mapping[str, str]) -> Signed:
    with well_formed("signature"):
        if media_type.startswith(BUNDLE):
            signed = _bundle(parsed(content))
        else:
            signed = _layer(media_type, content, annotations)
    counts = len(signed.certificates), len(signed.log_entries), len(signed.timestamps)
    if max(counts) > _MOST_PARTS:
        raise RejectedError(f"it has over {_MOST_PARTS} certificates, log entries or timestamps")
    return signed


def _bundle(bundle: Json) -> Signed:
    if "dsseEnvelope" not in bundle:
        raise RejectedError("the bundle signs a file, not a statement about an image")
    payload, message, signature = _envelope(bundle["dsseEnvelope"])
    material = bundle["verificationMaterial"]
    chain = dig(material, "x509CertificateChain", "certificates") or []
    chain = [material["certificate"]] if "certificate" in material else chain
    stamps = dig(material, "timestampVerificationData", "rfc3161Timestamps") or []
    return Signed(
        payload,
        message,
        signature,
        [x509.load_der_x509_certificate(b64decode(each["rawBytes"])) for each in chain],
        list(material.get("tlogEntries") or ()),
        [b64decode(each["signedTimestamp"]) for each in stamps],
        signature,
    )


def _layer(media_type: str, content: bytes, annotations: Mapping[str, str]) -> Signed:
    leaf, chain, promise, stamp = (
        annotations.get(_ANNOTATION + name, "").encode()
        for name in ("certificate", "chain", "bundle", "rfc3161timestamp")
    )
    if media_type == SIMPLE_SIGNING:
        payload = message = content
        signature = timestamped = b64decode(annotations["dev.cosignproject.cosign/signature"])
    else:
        (payload, message, signature), timestamped = _envelope(parsed(content)), content
    return Signed(
        payload,
        message,
        signature,
        x509.load_pem_x509_certificates(leaf + b"\n" + chain) if leaf else [],
        [_log_entry(parsed(promise))] if promise else [],
        [b64decode(parsed(stamp)["SignedRFC3161Timestamp"])] if stamp else [],
        timestamped,
    )


def _envelope(envelope: Json) -> tuple[bytes, bytes, bytes]:
    if envelope["payloadType"].encode() != _IN_TOTO:
        raise RejectedError("the envelope holds no in-toto statement")
    payload, (signature,) = b64decode(envelope["payload"]), envelope["signatures"]
    message = b"DSSEv1 %d %b %d %b" % (len(_IN_TOTO), _IN_TOTO, len(payload), payload)
    return payload, message, b64decode(signature["sig"])


def _log_entry(promise: Json) -> Json:
    entry = promise["Payload"]
    return {
        "logIndex": entry["logIndex"],
        "logId": {"keyId": b64encode(bytes.fromhex(entry["logID"])).decode()},
        "integratedTime": entry["integratedTime"],
        "canonicalizedBody": entry["body"],
        "inclusionPromise": {"signedEntryTimestamp": promise["SignedEntryTimestamp"]},
    }
