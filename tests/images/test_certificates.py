"""Keyless signatures, certificates and Notary."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from backscan.registry.signatures.trust_root import TrustRoots
from backscan.registry.verifiers import Trust
from scripts.servers.registry import new_key, public_pem
from tests.support.image_policies import NO_LOG, in_cel, said, verifying
from tests.support.sigstore import (
    ISSUER,
    SUBJECT,
    YESTERDAY,
    CertificateAuthority,
    Sigstore,
    pem,
    sign_for_notary,
)

KEY = new_key()
IDENTITY = {"subject": SUBJECT, "issuer": ISSUER}


@pytest.fixture(scope="module")
def sigstore(registry):
    return Sigstore(registry)


def keyless(sigstore, image, *entries, count=0, **fields):
    policy = verifying(*entries or [{"keyless": IDENTITY | fields}], count=count)
    return said(policy, image, sigstore.registry, trusted_root=sigstore.trusted_root)


def cosign_accepts(sigstore, image, subject=SUBJECT):
    identity = ("--certificate-identity", subject, "--certificate-oidc-issuer", ISSUER)
    root = ("--trusted-root", sigstore.trusted_root, "--offline")
    stamps = ["--use-signed-timestamps"] * ("stamped" in image)
    return sigstore.registry.cosign("verify", *identity, *root, *stamps, image, check=False)


def test_a_keyless_signature_must_be_by_that_identity(registry, sigstore):
    image = registry.push("shop/keyless")
    sigstore.sign_by_tag(image, KEY, sigstore.certify(KEY))
    assert cosign_accepts(sigstore, image)
    assert not cosign_accepts(sigstore, image, "other@shop.example")
    for fields, expected in (
        ({}, "pass"),
        ({"subject": "*@shop.example"}, "pass"),
        ({"subject": "", "subjectRegExp": "^release@"}, "pass"),
        ({"subject": "release@shop"}, "subject mismatch"),
        ({"subject": "release@shop.exampl."}, "subject mismatch"),
        ({"issuer": "https://login.other.example"}, "issuer mismatch"),
        ({"additionalExtensions": {"githubWorkflowRepository": "shop/*"}}, "pass"),
        ({"additionalExtensions": {"githubWorkflowRef": "*"}}, "extension mismatch"),
        ({"roots": CertificateAuthority().pem}, "trusted authority"),
        ({"rekor": {"pubkey": public_pem(KEY)}}, "not from a trusted log"),
        ({"rekor": {"url": "https://log.other.example"}}, "error"),
        ({"ctlog": {"pubkey": public_pem(KEY)}}, "SCT"),
        ({"ctlog": {"tsaCertChain": sigstore.authority.pem}}, "no timestamp"),
        # Then nothing shows that it was signed within the certificate's ten minutes.
        ({"rekor": {"ignoreTlog": True}}, "expired"),
    ):
        assert expected in keyless(sigstore, image, **fields), fields
    twice = [{"keyless": IDENTITY}, {"keyless": IDENTITY | {"subject": "*@shop.example"}}]
    assert keyless(sigstore, image, *twice, count=2).startswith("fail")
    sigstore.sign_by_tag(image, KEY, sigstore.certify(KEY, subject="other@shop.example"))
    assert keyless(sigstore, image, *reversed(twice), count=2).startswith("pass")


def test_trust_comes_from_the_policy_or_the_setting_or_else_the_public_root(registry, sigstore):
    image = registry.push("shop/trusted")
    sigstore.sign_by_tag(image, KEY, sigstore.certify(KEY))
    own = {
        "roots": sigstore.authority.pem,
        "rekor": {"pubkey": public_pem(sigstore.log_key)},
        "ctlog": {"pubkey": public_pem(sigstore.sct_key)},
    }
    assert said(verifying({"keyless": IDENTITY | own}), image, registry).startswith("pass")
    assert "not from a trusted log" in said(verifying({"keyless": IDENTITY}), image, registry)
    assert "https://rekor.sigstore.dev" in [log.url for log in TrustRoots("").of(Trust()).logs]
    missing = {"trusted_root": registry.folder / "absent.json"}
    assert "cannot be read" in said(verifying({"keyless": IDENTITY}), image, registry, **missing)
    root = {"trustedRoot": {"value": sigstore.trusted_root.read_text()}}
    for identity, fields, expected in (
        (IDENTITY, root, "pass"),
        ({"issuer": ISSUER, "subjectExpression": "'^release' + '@'"}, root, "pass"),
        (IDENTITY | {"subject": "*"}, root, "fail"),
        (IDENTITY, {"tuf": {"mirror": "https://tuf.shop.example"}}, "cosign.tuf is not supported"),
    ):
        cosign = {"keyless": {"identities": [identity]}} | fields
        policy = in_cel("", attestors=[{"name": "a", "cosign": cosign}])
        assert expected in said(policy, image, registry)


@pytest.mark.parametrize(
    ("certified", "signing", "expected"),
    [
        ({"has_sct": False}, {}, "SCT"),
        ({"purpose": "SERVER_AUTH"}, {}, "code signing"),
        ({}, {"time": YESTERDAY + timedelta(hours=1)}, "expired"),
        ({}, {"logged": b"another"}, "of another signature"),
    ],
)
def test_a_flawed_keyless_signature_fails(registry, sigstore, certified, signing, expected):
    image = registry.push("shop/flawed")
    sigstore.sign_by_tag(image, KEY, sigstore.certify(KEY, **certified), **signing)
    answer = keyless(sigstore, image)
    assert answer.startswith("fail")
    assert expected in answer


def test_a_signers_certificate_cannot_vouch_for_another(registry, sigstore):
    signer = CertificateAuthority()
    signer.certificate = sigstore.authority.issue(signer.key)
    signer.name, image = signer.certificate.subject, registry.push("shop/vouched")
    sign_for_notary(registry, image, KEY, [signer.issue(KEY), signer.certificate])
    policy = verifying({"certificates": {"cert": sigstore.authority.pem}}, type="Notary")
    assert "trusted authority" in said(policy, image, registry)


def test_bundles_of_each_log_version_verify(registry, sigstore):
    logged, stamped, newest = map(registry.push, ("shop/logged", "shop/stamped", "shop/newest"))
    sigstore.sign_in_bundle(logged, KEY, sigstore.certify(KEY))
    for image, kind in ((stamped, "dsse 0.0.2"), (newest, "hashedrekord 0.0.2")):
        start = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=1)
        sigstore.sign_in_bundle(image, KEY, sigstore.certify(KEY, start=start), kind=kind)
    assert cosign_accepts(sigstore, logged)
    assert cosign_accepts(sigstore, stamped)
    chain = {"tsaCertChain": pem(sigstore.stamper) + sigstore.authority.pem}
    for image in (logged, stamped, newest):
        assert keyless(sigstore, image).startswith("pass")
    assert keyless(sigstore, stamped, ctlog=chain).startswith("pass")
    foreign = {"tsaCertChain": CertificateAuthority().pem}
    assert "no timestamp" in keyless(sigstore, stamped, ctlog=foreign)


@pytest.mark.parametrize(
    ("signing", "expected"),
    [
        (
            {"edit": lambda e: e["tlogEntries"][0]["inclusionProof"].update(hashes=[])},
            "trusted log",
        ),
        ({"edit": lambda e: e["tlogEntries"][0].update(integratedTime="1")}, "trusted log"),
        # An inclusion proof does not cover the time beside it.
        ({"edit": lambda e: e["tlogEntries"][0].pop("inclusionPromise")}, "expired"),
        ({"edit": lambda e: e.pop("tlogEntries")}, "no transparency-log proof"),
        ({"edit": lambda e: e.update(tlogEntries=[7])}, "fail"),
        ({"kind": "intoto 0.0.1"}, "kind intoto 0.0.1 are not supported"),
    ],
)
def test_a_flawed_bundle_does_not_pass(registry, sigstore, signing, expected):
    image = registry.push("shop/flawed")
    sigstore.sign_in_bundle(image, KEY, sigstore.certify(KEY), **signing)
    assert expected in keyless(sigstore, image)


def test_keys_and_certificates_can_be_in_the_log(registry, sigstore):
    image, certificate = registry.push("shop/certified"), sigstore.authority.issue(KEY)
    sigstore.sign_by_tag(image, KEY, certificate)
    ours, theirs, no_sct = sigstore.authority.pem, CertificateAuthority().pem, NO_LOG["ctlog"]
    for entry, expected in (
        ({"keys": {"publicKeys": public_pem(KEY)}}, "pass"),
        ({"certificates": {"cert": pem(certificate)}}, "pass"),
        ({"certificates": {"cert": pem(sigstore.authority.issue(new_key()))}}, "fail"),
        ({"certificates": {"certChain": ours, "ctlog": no_sct}}, "pass"),
        ({"certificates": {"certChain": theirs, "ctlog": no_sct}}, "fail"),
        ({"certificates": {"cert": pem(certificate), "certChain": theirs, **NO_LOG}}, "fail"),
    ):
        assert keyless(sigstore, image, entry).startswith(expected), entry


def test_notary(registry, signed):
    authority = CertificateAuthority()
    chain = [authority.issue(KEY), authority.certificate]
    entry = {"certificates": {"cert": authority.pem}}
    list_at = x509.UniformResourceIdentifier("http://crl.shop.example")
    revocable = x509.CRLDistributionPoints([x509.DistributionPoint([list_at], None, None, None)])
    for key, presented, options, expected in (
        (KEY, chain, {}, "pass"),
        (new_key(), chain, {}, "invalid signature"),
        (KEY, [CertificateAuthority().issue(KEY)], {}, "trusted authority"),
        (KEY, chain, {"about": signed.image}, "another image"),
        (KEY, chain, {"expiry": YESTERDAY.isoformat()}, "expired"),
        (KEY, chain, {"form": "cose"}, "COSE form are not supported"),
        (KEY, [authority.issue(KEY, revocable)], {}, "revocation check are not supported"),
    ):
        image = registry.push("shop/notarised")
        sign_for_notary(registry, image, key, presented, **options)
        assert expected in said(verifying(entry, type="Notary"), image, registry)
        policy = in_cel(
            "", attestors=[{"name": "a", "notary": {"certs": {"value": authority.pem}}}]
        )
        assert said(policy, image, registry).startswith("pass") == (expected == "pass")


def test_an_artifact_is_read_only_if_it_is_signed_and_about_this_image(registry):
    authority, image, other = CertificateAuthority(), *map(registry.push, ["shop/sbom"] * 2)
    chain = [authority.issue(KEY), authority.certificate]
    conditions = [{"all": [{"key": "{{ licence }}", "operator": "Equals", "value": "MIT"}]}]
    attestors = [{"entries": [{"certificates": {"cert": authority.pem}}]}]
    attestation = {"type": "sbom/test", "attestors": attestors, "conditions": conditions}
    policy = verifying(type="Notary", attestations=[attestation])
    artifact = registry.refer(image, "sbom/test", "application/json", {"licence": "MIT"})
    assert "no signatures found" in said(policy, image, registry)
    sign_for_notary(registry, artifact, KEY, chain)
    assert said(policy, image, registry).startswith("pass")
    listed = registry.get("shop/sbom", f"manifests/sha256-{image[-64:]}")
    registry.put_manifest("shop/sbom", json.loads(listed), f"sha256-{other[-64:]}")
    assert "about another image" in said(policy, other, registry)
