"""Decides whether one cosign signature or attestation is good for a digest and a verifier."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes

from backscan.errors import UnsupportedError
from backscan.registry.signatures import keys
from backscan.registry.signatures.chains import check_validity, trusted_chain
from backscan.registry.signatures.identities import check_identity
from backscan.registry.signatures.signed import RejectedError, Signed, parsed, well_formed
from backscan.registry.signatures.trust_root import Authority, Log, TrustRoots
from backscan.registry.verifiers import Trust, Verifier

# The predicate type of a plain signature. Any other is an attestation, and no signature.
SIGNATURE = "https://sigstore.dev/cosign/sign/v1"
_PUBLIC_LOG = "https://rekor.sigstore.dev"


class Claim(NamedTuple):
    """What a payload says."""

    type: str
    # The annotations of each digest that it is about.
    subjects: dict[str, Any]
    statement: Any = None


def claim_of(signed: Signed) -> Claim:
    with well_formed("payload"):
        payload = parsed(signed.payload)
        if signed.is_envelope:
            subjects = {
                f"{algorithm}:{value}": each.get("annotations")
                for each in payload["subject"]
                for algorithm, value in each["digest"].items()
            }
            return Claim(payload["predicateType"], subjects, payload)
        critical = payload["critical"]
        if critical["type"] not in ("cosign container image signature", SIGNATURE):
            raise RejectedError("the payload is not an image's signature")
        digest = critical["image"]["docker-manifest-digest"]
        return Claim(SIGNATURE, {digest: payload.get("optional")})


def verify(signed: Signed, claim: Claim, digest: str, verifier: Verifier, roots: TrustRoots) -> str:
    """Returns what stands for the signer. Raises RejectedError and UnsupportedError."""
    with well_formed("certificate"):
        presented = list(keys.certificates(verifier.certificate)) if verifier.certificate else []
        presented = [] if verifier.key else presented or signed.certificates
        if not verifier.key and not presented:
            raise RejectedError("the signature has no certificate")
        key = presented[0].public_key() if presented else keys.public_keys(verifier.key)[0]
        keys.check_signature(key, signed.signature, signed.message, verifier.hash)
        if digest not in claim.subjects:
            raise RejectedError("the signature is for another image")
        check_annotations(claim.subjects[digest], verifier)
        is_keyless = bool(verifier.identities)
        signer = check_identity(presented[0], verifier) if is_keyless else keys.fingerprint(key)
        times = _times(signed, key, verifier.trust, roots)
        for time in (times or [datetime.now(UTC)]) if presented else ():
            _check_certificate(presented, time, verifier, roots)
        return signer


def check_annotations(found: Any, verifier: Verifier) -> None:
    for name, value in verifier.annotations:
        if not isinstance(found, Mapping) or found.get(name) != value:
            raise RejectedError(f"annotations mismatch: {name} is not {value}")


def _times(signed: Signed, key: PublicKeyTypes, trust: Trust, roots: TrustRoots) -> list[datetime]:
    """When the signature is proved to have existed."""
    stamped = logged = None
    if signed.timestamps and (trust.timestamp_chain or signed.certificates):
        from backscan.registry.signatures.timestamps import stamped_time

        if trust.timestamp_chain:
            stamped = stamped_time(signed, [Authority(keys.certificates(trust.timestamp_chain))])
        else:
            stamped = stamped_time(signed, roots.of(trust).timestamp_authorities)
    if trust.timestamp_chain and not stamped:
        raise RejectedError("it has no timestamp from the authority in tsaCertChain")
    if not trust.ignores_log:
        logged = _logged_time(signed, key, trust, roots, stamped)
    return [each for each in (stamped, logged) if each]


def _logged_time(
    signed: Signed, key: PublicKeyTypes, trust: Trust, roots: TrustRoots, stamped: datetime | None
) -> datetime | None:
    rejection = RejectedError("it has no transparency-log proof, and the policy wants one")
    for entry in signed.log_entries:
        from backscan.registry.signatures.transparency import logged_time

        try:
            return logged_time(entry, signed, key, _logs(trust, roots), stamped)
        except RejectedError as error:
            rejection = error
    raise rejection


def _logs(trust: Trust, roots: TrustRoots) -> list[Log]:
    if trust.log_keys:
        return list(map(Log, keys.public_keys(trust.log_keys)))
    url = trust.log_url.rstrip("/")
    logs = [log for log in roots.of(trust).logs if url in ("", _PUBLIC_LOG, log.url)]
    if not logs:
        remedy = "give its public key in the policy, or set trusted_root"
        raise UnsupportedError(f"the trust root lacks the policy's transparency log; {remedy}")
    return logs


def _check_certificate(
    presented: list[x509.Certificate], time: datetime, verifier: Verifier, roots: TrustRoots
) -> None:
    trust = verifier.trust
    if verifier.certificate and not verifier.roots:
        check_validity(presented[0], time)
        return
    if verifier.roots:
        trusted = list(keys.certificates(verifier.roots))
    else:
        current = [each for each in roots.of(trust).authorities if each.period.covers(time)]
        trusted = [certificate for each in current for certificate in each.chain]
    chain = trusted_chain(presented, trusted, time)
    if not trust.ignores_sct:
        from backscan.registry.signatures.transparency import check_sct

        own = list(map(Log, keys.public_keys(trust.sct_keys))) if trust.sct_keys else None
        check_sct(chain, own or roots.of(trust).certificate_logs)
