"""Reads whom an entry of `verifyImages` trusts."""

from typing import NamedTuple

from backscan.engine.images.attestors import (
    Attestor,
    certificates_in,
    check_keyless,
    extensions_in,
    identity_in,
    keys_in,
    only_one,
    pairs_in,
    refuse_kms,
    with_keys,
)
from backscan.errors import UnsupportedError
from backscan.fields import Field
from backscan.lookups.images import Credentials, read_credentials
from backscan.registry.protocol import Attestation
from backscan.registry.verifiers import HASHES, Trust, Verifier


class AttestorSet(NamedTuple):
    # Each with its path, as a message gives it.
    entries: list[tuple[str, "Attestor | AttestorSet"]]
    # Of different signers. With 0, every entry must verify.
    needed: int = 0


class Demands(NamedTuple):
    """Every set must be satisfied."""

    signatures: list[AttestorSet]
    attestations: list[tuple[Attestation, list[AttestorSet]]]
    credentials: Credentials


def read_demands(entry: Field) -> Demands:
    is_notary = entry["type"].choice("Cosign", "SigstoreBundle", "Notary") == "Notary"
    verifier = Verifier(
        is_notary,
        annotations=pairs_in(entry["annotations"]),
        extensions=extensions_in(entry["additionalExtensions"]),
    )
    base = Attestor(verifier, repository=entry["repository"].text())
    signatures, older = _sets(entry["attestors"], "", base), _older_form(entry, base)
    attestations = []
    for index, each in enumerate(entry["attestations"].elements()):
        wanted = each["predicateType"].text() or each["type"].required().text()
        sets = _sets(each["attestors"], f".attestations[{index}]", base) + older or signatures
        if not sets:
            raise UnsupportedError("an attestation with no attestors cannot be verified")
        attestations.append((Attestation(wanted, is_referrer=is_notary), sets))
    credentials = read_credentials(entry["imageRegistryCredentials"])
    return Demands(signatures if attestations else signatures + older, attestations, credentials)


def _older_form(entry: Field, base: Attestor) -> list[AttestorSet]:
    """The deprecated fields of the entry itself."""
    keyless = {name: entry[name].value for name in ("subject", "issuer", "roots")}
    forms = [{"keys": {"publicKeys": entry["key"].value}}] if entry["key"].value else []
    forms += [{"keyless": keyless}] if any(keyless.values()) else []
    return [_set(Field({"entries": [each]}, entry.path), "", base) for each in forms]


def _sets(field: Field, path: str, base: Attestor) -> list[AttestorSet]:
    listed = enumerate(field.elements())
    return [_set(each, f"{path}.attestors[{index}]", base) for index, each in listed]


def _set(field: Field, path: str, base: Attestor) -> AttestorSet:
    count = field["count"].value or 0
    if type(count) is not int or count < 0:
        raise field["count"].error("must be a number of entries")
    entries: list[tuple[str, Attestor | AttestorSet]] = []
    for index, each in enumerate(field["entries"].required().elements()):
        form = only_one(each, "keys", "certificates", "keyless", "attestor")
        place, own = f"{path}.entries[{index}].{form}", _with_settings(each, base)
        if form == "attestor":
            entries.append((place, _set(each[form], place, own)))
        else:
            entries += [(place, attestor) for attestor in _attestors(each[form], form, own)]
    return AttestorSet(entries, count)


def _with_settings(entry: Field, base: Attestor) -> Attestor:
    named = [each["signatureAlgorithm"].choice(*HASHES) for each in (entry, entry["keys"])]
    verifier = base.verifier._replace(
        annotations=base.verifier.annotations + pairs_in(entry["annotations"]),
        hash=next((each for each in named if each not in ("", "sha256")), base.verifier.hash),
    )
    return Attestor(verifier, repository=entry["repository"].text() or base.repository)


def _attestors(field: Field, form: str, base: Attestor) -> list[Attestor]:
    verifier = base.verifier._replace(trust=_trust(field))
    if verifier.is_notary and (form != "certificates" or verifier.trust.timestamp_chain):
        raise UnsupportedError("Notary is supported only with certificates, and no tsaCertChain")
    if verifier.extensions and form != "keyless":
        raise UnsupportedError("additionalExtensions are supported only with keyless attestors")
    if form == "keys":
        refuse_kms(field["kms"])
        base, secret = base._replace(verifier=verifier), field["secret"]
        if only_one(field, "publicKeys", "secret") == "publicKeys":
            return with_keys(base, field["publicKeys"])
        name = f"{secret['namespace'].text()}/{secret['name'].required().text()}"
        return [base._replace(key_secret=name.lstrip("/"))]
    if form == "keyless":
        verifier = verifier._replace(
            roots=certificates_in(field["roots"]),
            identities=(identity_in(field, has_wildcards=True),),
            extensions=verifier.extensions + extensions_in(field["additionalExtensions"]),
        )
        return [base._replace(verifier=check_keyless(verifier, field))]
    certificate, chain = certificates_in(field["cert"]), certificates_in(field["certChain"])
    if not certificate and not chain:
        raise field.error("must have cert or certChain")
    if verifier.is_notary:
        certificate, chain = "", f"{certificate}\n{chain}"
    return [base._replace(verifier=verifier._replace(certificate=certificate, roots=chain))]


def _trust(field: Field) -> Trust:
    log, certificate_log = field["rekor"], field["ctlog"]
    return Trust(
        ignores_log=log["ignoreTlog"].flag(),
        log_keys=keys_in(log["pubkey"]),
        log_url=log["url"].text(),
        ignores_sct=certificate_log["ignoreSCT"].flag(),
        sct_keys=keys_in(certificate_log["pubkey"]),
        timestamp_chain=certificates_in(certificate_log["tsaCertChain"]),
    )
