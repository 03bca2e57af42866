"""One authority that a policy trusts, and the reading of fields that both kinds of policy have.

A reader raises PolicyError for a mistake, and UnsupportedError for what backscan cannot verify.
"""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from backscan.errors import EvaluationError, UnsupportedError
from backscan.fields import Field
from backscan.lookups.images import ImageLookups, image_named
from backscan.registry.protocol import Attestation, Location, Question, Verification
from backscan.registry.signatures import keys
from backscan.registry.signatures.identities import extension_oid
from backscan.registry.verifiers import Identity, Pairs, Verifier
from backscan.values.images import Image
from backscan.values.regexes import compile_regex

T = TypeVar("T")

# Text with this in it is known only for a given object, and is checked then.
UNRESOLVED = "{{"
_SECRET_SCHEME = "k8s://"


class Attestor(NamedTuple):
    verifier: Verifier
    # The Secret that has the verifier's key.
    key_secret: str = ""
    # Where the signatures are, if not with the image.
    repository: str = ""
    tag_prefix: str = ""
    pull_secrets: tuple[str, ...] = ()

    def verify(
        self,
        images: ImageLookups,
        image: Image,
        location: Location,
        attestation: Attestation | None = None,
        *,
        wants_every_signer: bool = False,
        uses_cache: bool = True,
    ) -> Verification:
        """Raises EvaluationError."""
        verifier, source = self.verifier, location.repository
        if self.key_secret:
            first, *others = keys.each_key(images.public_key(self.key_secret))
            if others:
                raise UnsupportedError(f"Secret {self.key_secret} has more than one key")
            verifier = verifier._replace(key=first)
        if self.repository or self.pull_secrets:
            home = image_named(self.repository) if self.repository else image
            source = images.repository(home, self.pull_secrets)
        if verifier.is_notary and attestation and not attestation.is_referrer:
            raise UnsupportedError("Notary cannot verify an in-toto attestation; use a referrer")
        # A key has one signer, however many signatures it has made.
        every = wants_every_signer and not (verifier.key or verifier.certificate)
        question = Question(verifier, source, self.tag_prefix, attestation, every, uses_cache)
        with images.explaining_denial():
            return images.lookups.registries().verify(location, question)


def with_keys(attestor: Attestor, field: Field) -> list[Attestor]:
    """One for each key in the field, which may instead name a Secret."""
    text = field.required().text().strip()
    if text.startswith(_SECRET_SCHEME):
        return [attestor._replace(key_secret=text.removeprefix(_SECRET_SCHEME))]
    if scheme := re.match(r"[a-z0-9]+(?=://|:[a-z])", text):
        raise UnsupportedError(f"keys from a KMS or a URL ({scheme[0]}) are not supported")
    found = _checked(field, keys.each_key) or (text,)
    return [attestor._replace(verifier=attestor.verifier._replace(key=key)) for key in found]


def refuse_kms(field: Field) -> None:
    if field.text():
        raise UnsupportedError("KMS keys are not supported; give the public key itself")


def certificates_in(field: Field) -> str:
    _checked(field, keys.certificates)
    return field.text()


def keys_in(field: Field) -> str:
    _checked(field, keys.public_keys)
    return field.text()


def pairs_in(field: Field) -> Pairs:
    return tuple((name, field[name].text()) for name in sorted(field.mapping()))


def extensions_in(field: Field) -> Pairs:
    for name in field.mapping():
        extension_oid(name)
    return tuple((name, _anchored(value, has_wildcards=True)) for name, value in pairs_in(field))


def identity_in(field: Field, *, has_wildcards: bool) -> Identity:
    def patterns(name: str) -> tuple[str, ...]:
        plain, regex = field[name].text(), field[f"{name}RegExp"]
        _checked(regex, compile_regex)
        return tuple(filter(None, (plain and _anchored(plain, has_wildcards), regex.text())))

    return Identity(patterns("subject"), patterns("issuer"))


def check_keyless(verifier: Verifier, field: Field) -> Verifier:
    is_open = not verifier.identities or Identity() in verifier.identities
    if not verifier.identities or (is_open and not (verifier.roots or verifier.extensions)):
        raise field.error("would accept anybody's signature", "name a subject and an issuer")
    return verifier


def only_one(field: Field, *names: str) -> str:
    given = [name for name in names if field[name].value]
    if len(given) != 1:
        raise field.error(f"must have exactly one of {', '.join(names)}")
    return given[0]


def _anchored(text: str, has_wildcards: bool) -> str:
    escaped = re.escape(text)
    if has_wildcards:
        escaped = escaped.replace(r"\*", ".*").replace(r"\?", ".")
    return rf"\A{escaped}\z"


def _checked(field: Field, read: Callable[[str], T]) -> T | None:
    if not field.text() or UNRESOLVED in field.text():
        return None
    try:
        return read(field.text())
    except EvaluationError as error:
        raise field.error(str(error)) from None
