"""Sigstore's trust root: its logs and authorities. It is read from a file, and never fetched."""

from base64 import b64decode
from datetime import datetime
from functools import cached_property, lru_cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.types import PublicKeyTypes
from cryptography.hazmat.primitives.serialization import load_der_public_key

from backscan.errors import UnsupportedError
from backscan.objects import Json, dig
from backscan.registry.signatures.signed import RejectedError, parsed, well_formed
from backscan.registry.verifiers import Trust


class Period(NamedTuple):
    start: datetime | None = None
    end: datetime | None = None

    def covers(self, time: datetime) -> bool:
        return (self.start or time) <= time <= (self.end or time)


class Log(NamedTuple):
    key: PublicKeyTypes
    url: str = ""
    period: Period = Period()


class Authority(NamedTuple):
    # The root is last.
    chain: tuple[x509.Certificate, ...]
    period: Period = Period()


class TrustRoot(NamedTuple):
    logs: list[Log]
    certificate_logs: list[Log]
    authorities: list[Authority]
    timestamp_authorities: list[Authority]


class TrustRoots:
    """`path` names the deployment's. Without it, that is the public one that `sigstore` ships."""

    def __init__(self, path: str) -> None:
        self._path = path

    @cached_property
    def digest(self) -> str:
        """Changes with the deployment's root."""
        try:
            return sha256(self._text).hexdigest() if self._path else version("sigstore")
        except UnsupportedError:
            return ""

    def of(self, trust: Trust) -> TrustRoot:
        if trust.has_own_tuf and not trust.trusted_root:
            raise UnsupportedError("cosign.tuf is not supported; give the root as trustedRoot")
        return _read(trust.trusted_root.encode() or self._text)

    @cached_property
    def _text(self) -> bytes:
        if not self._path:
            from sigstore._internal.tuf import DEFAULT_TUF_URL
            from sigstore._utils import read_embedded

            return read_embedded("trusted_root.json", DEFAULT_TUF_URL)
        try:
            return Path(self._path).read_text("utf-8-sig").encode()
        except (OSError, ValueError):
            raise UnsupportedError(f"the trusted_root {self._path} cannot be read") from None


@lru_cache(maxsize=16)
def _read(text: bytes) -> TrustRoot:
    try:
        with well_formed("root"):
            root = parsed(text)
            if not root["mediaType"].startswith("application/vnd.dev.sigstore.trustedroot"):
                raise ValueError
            return TrustRoot(
                [_log(each) for each in root.get("tlogs") or ()],
                [_log(each) for each in root.get("ctlogs") or ()],
                [_authority(each) for each in root.get("certificateAuthorities") or ()],
                [_authority(each) for each in root.get("timestampAuthorities") or ()],
            )
    except RejectedError:
        raise UnsupportedError("the trusted root is not a Sigstore trusted_root.json") from None


def _log(log: Json) -> Log:
    key = load_der_public_key(b64decode(log["publicKey"]["rawBytes"]))
    return Log(key, log.get("baseUrl", "").rstrip("/"), _period(log["publicKey"]))


def _authority(authority: Json) -> Authority:
    chain = [b64decode(each["rawBytes"]) for each in authority["certChain"]["certificates"]]
    return Authority(tuple(map(x509.load_der_x509_certificate, chain)), _period(authority))


def _period(holder: Json) -> Period:
    times = (dig(holder, "validFor", name) for name in ("start", "end"))
    return Period(*(datetime.fromisoformat(each).astimezone() if each else None for each in times))
