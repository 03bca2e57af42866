"""Whom a policy trusts, in one form for every kind of policy."""

from typing import NamedTuple

Pairs = tuple[tuple[str, str], ...]

HASHES = ("sha224", "sha256", "sha384", "sha512")


class Identity(NamedTuple):
    """Unanchored RE2 patterns, all of which must match."""

    subject: tuple[str, ...] = ()
    issuer: tuple[str, ...] = ()


class Trust(NamedTuple):
    """What vouches for the time of a signature and for a certificate. Texts are PEM."""

    ignores_log: bool = False
    log_keys: str = ""
    log_url: str = ""
    ignores_sct: bool = False
    sct_keys: str = ""
    timestamp_chain: str = ""
    # The text of a trusted_root.json, in place of the deployment's.
    trusted_root: str = ""
    # The policy wants its root from a TUF repository of its own, which is never fetched.
    has_own_tuf: bool = False


class Verifier(NamedTuple):
    """With neither `key` nor `certificate`, the signature must bring its own certificate."""

    is_notary: bool = False
    key: str = ""
    certificate: str = ""
    roots: str = ""
    # One of them must match, if there are any.
    identities: tuple[Identity, ...] = ()
    extensions: Pairs = ()
    annotations: Pairs = ()
    hash: str = "sha256"
    trust: Trust = Trust()
