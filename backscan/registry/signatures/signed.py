"""A cosign signature and what came with it, whichever way it was stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm

from backscan.errors import InputError
from backscan.files.json_text import decoded
from backscan.objects import Json


class RejectedError(Exception):
    """A signature is no good for this image and this verifier."""


class Signed(NamedTuple):
    """None of it is to be believed yet."""

    payload: bytes
    # What the signature is over: the payload, or the DSSE encoding of it.
    message: bytes
    signature: bytes
    # The signer's first.
    certificates: list[x509.Certificate]
    # In the form that a Sigstore bundle has.
    log_entries: list[Json]
    # RFC 3161 responses, and what they are over.
    timestamps: list[bytes]
    timestamped: bytes

    @property
    def is_envelope(self) -> bool:
        return self.message != self.payload


@contextmanager
def well_formed(what: str) -> Iterator[None]:
    """Whoever can push an image can attach anything, and that must cost only the one piece."""
    try:
        yield
    except (
        *(ValueError, LookupError, TypeError, AttributeError, OverflowError, InputError),
        *(UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension),
        x509.UnsupportedGeneralNameType,
    ):
        raise RejectedError(f"the {what} is malformed") from None


def parsed(text: bytes) -> Any:
    with well_formed("payload"):
        return decoded(text)
