"""Signatures and attestations by key, beside what cosign and Kyverno make of them."""

import json
import subprocess

import pytest
import yaml

from scripts.servers.registry import (
    SIGNATURE,
    SIMPLE_SIGNING,
    base64,
    new_key,
    public_pem,
    signature_by,
    signing_payload,
)
from tests.support.image_policies import (
    NO_LOG,
    by_key,
    in_cel,
    pod,
    results,
    said,
    secret,
    tagged,
    verifying,
)

SCAN = "https://shop.example/scan"
NONE_CRITICAL = [{"all": [{"key": "{{ critical }}", "operator": "Equals", "value": 0}]}]


@pytest.fixture(scope="module")
def cases(registry, cosigned):
    """Each image, with what is to be said of it."""
    images = {name: registry.push(f"shop/{name}") for name in ("unsigned", "other", "copied")}
    registry.sign(images["other"], new_key())
    tag = cosigned.by_tag.rpartition("@")[2].replace(":", "-")
    (layer,) = json.loads(registry.get("shop/by_tag", f"manifests/{tag}.sig"))["layers"]
    payload = registry.get("shop/by_tag", f"blobs/{layer['digest']}")
    registry.attach(images["copied"], "sig", SIMPLE_SIGNING, payload, layer["annotations"])
    tampered = registry.push("shop/tampered")
    edited = payload.replace(cosigned.by_tag[-64:].encode(), tampered[-64:].encode())
    registry.attach(tampered, "sig", SIMPLE_SIGNING, edited, layer["annotations"])
    return {
        tagged(cosigned.by_tag): "verified image signatures for",
        cosigned.bundled: "verified image signatures for",
        images["unsigned"]: ".attestors[0].entries[0].keys: no signatures found",
        images["other"]: "invalid signature",
        images["copied"]: "the signature is for another image",
        tampered: "invalid signature",
    }


def test_both_kinds_of_policy_agree_with_cosign(registry, cosigned, cases):
    for image, words in cases.items():
        verify = ("verify", "--key", "cosign.pub", "--insecure-ignore-tlog", image)
        outcome = "pass" if registry.cosign(*verify, check=False) else "fail"
        answer = said(verifying(by_key(cosigned.key)), image, registry)
        assert answer.startswith(outcome)
        assert words in answer
        assert said(in_cel(cosigned.key), image, registry).startswith(outcome)


def test_kyverno_agrees_except_that_it_does_not_find_bundles(registry, cosigned, cases, binaries):
    policy = verifying(by_key(cosigned.key), required=False)
    pods = [pod(image, name=f"p{index}") for index, image in enumerate(cases)]
    (registry.folder / "policy.yaml").write_text(yaml.safe_dump(policy))
    (registry.folder / "pods.yaml").write_text(yaml.safe_dump_all(pods))
    arguments = "apply policy.yaml -r pods.yaml --registry --policy-report --continue-on-fail"
    command = [binaries / "kyverno", *arguments.split(), "--output-format", "json"]
    options = {"cwd": registry.folder, "env": registry.environment, "capture_output": True}
    printed = subprocess.run(command, text=True, **options).stdout
    theirs = json.loads(printed[printed.index('{"') :])["results"]
    failing = {each["resources"][0]["name"] for each in theirs if each["result"] == "fail"}
    ours = {e["resource"]["name"] for e in results(policy, pods, registry) if e["result"] == "fail"}
    assert failing == ours | {"p1"}


def test_an_attestation_is_no_signature(registry, cosigned):
    answer = said(verifying(by_key(cosigned.key)), cosigned.only_attested, registry)
    assert answer.endswith("no signatures found")
    assert said(in_cel(cosigned.key), cosigned.only_attested, registry) == "fail: no"


def test_annotations_must_be_in_what_was_signed(registry, cosigned):
    for image in (cosigned.by_tag, cosigned.bundled):
        for value, expected in (("prod", "pass"), ("test", "annotations mismatch")):
            policy = verifying(by_key(cosigned.key, annotations={"env": value}))
            assert expected in said(policy, image, registry)


def test_even_a_key_needs_the_log_unless_the_policy_waives_it(registry, cosigned):
    policy = verifying({"keys": {"publicKeys": cosigned.key}})
    assert "no transparency-log proof" in said(policy, cosigned.by_tag, registry)


def test_one_key_counts_once(registry):
    first, second, image = new_key(), new_key(), registry.push("shop/counted")
    one, other = public_pem(first), public_pem(second)
    registry.sign(image, first)
    rewrapped = one.replace("\n", "\r\n")
    for entries in (
        [by_key(one), by_key(rewrapped)],
        [by_key(one + one)],
        [by_key(one), {"attestor": {"entries": [by_key(one)]}}],
    ):
        assert "2 different signers" in said(verifying(*entries, count=2), image, registry)
    twice = in_cel(one, f"verifyImageSignatures('{image}', [attestors.a, attestors.a]) == 1")
    assert said(twice, image, registry) == "pass: success"
    assert said(verifying(by_key(other + one)), image, registry).startswith("fail")
    assert said(verifying(by_key(other + one), count=1), image, registry).startswith("pass")
    registry.sign(image, second)
    assert said(verifying(by_key(other + one), count=2), image, registry).startswith("pass")


def test_junk_beside_a_good_signature_costs_nothing(registry):
    key, image = new_key(), registry.push("shop/junk")
    for content in (b"[", b"[]", b'{"critical": 1}', b"[" * 5000, signing_payload(image)):
        registry.attach(image, "sig", SIMPLE_SIGNING, content, {SIGNATURE: "AAAA"})
    other_purpose = signing_payload(image).replace(b"cosign container", b"another")
    annotations = {SIGNATURE: base64(signature_by(key, other_purpose))}
    registry.attach(image, "sig", SIMPLE_SIGNING, other_purpose, annotations)
    assert said(verifying(by_key(public_pem(key))), image, registry).startswith("fail")
    registry.sign(image, key)
    assert said(verifying(by_key(public_pem(key))), image, registry).startswith("pass")


def test_a_key_can_come_from_a_secret_or_a_variable(registry, signed):
    held = [secret("kyverno", "key", {"cosign.pub": signed.key})]
    by_name = {"keys": {"secret": {"name": "key", "namespace": "kyverno"}, **NO_LOG}}
    for entry in (by_name, by_key("k8s://kyverno/key")):
        assert said(verifying(entry), signed.image, registry, others=held).startswith("pass: veri")
        assert "Secret kyverno/key was not found" in said(verifying(entry), signed.image, registry)
    tenants = verifying(by_name) | {
        "kind": "Policy",
        "metadata": {"name": "a", "namespace": "shop"},
    }
    assert "only that namespace" in said(tenants, signed.image, registry, others=held)
    for value, expected in ((signed.key, "pass"), ("", "error"), ("nonsense", "error")):
        context = {"context": [{"name": "key", "variable": {"value": value}}]}
        policy = verifying(by_key("{{ key }}"), rule=context)
        assert said(policy, signed.image, registry).startswith(expected)
        cosign = {"key": {"expression": "variables.key"}, "ctlog": {"insecureIgnoreTlog": True}}
        variables = [{"name": "key", "expression": json.dumps(value)}]
        policy = in_cel("", attestors=[{"name": "a", "cosign": cosign}], variables=variables)
        assert said(policy, signed.image, registry).startswith(expected)


def test_signatures_can_be_kept_in_another_repository(registry):
    key, image = new_key(), registry.push("shop/apart")
    registry.sign(image.replace("shop/apart", "shop/signatures"), key)
    home = f"{registry.host}/shop/signatures"
    assert said(verifying(by_key(public_pem(key))), image, registry).startswith("fail")
    assert said(verifying(by_key(public_pem(key)), repository=home), image, registry)[:4] == "pass"
    policy = in_cel(public_pem(key))
    policy["spec"]["attestors"][0]["cosign"]["source"] = {"repository": home}
    assert said(policy, image, registry) == "pass: success"


def test_every_verified_statement_must_meet_the_conditions(registry, cosigned, signed):
    def attesting(key, **fields):
        attestation = {"type": SCAN, "attestors": [{"entries": [by_key(key)]}], "name": "scan"}
        extra = {} if fields else {"conditions": NONE_CRITICAL}
        return verifying(attestations=[attestation | extra], **fields)

    denial = [{"key": "{{ scan.critical }}", "operator": "GreaterThan", "value": 0}]
    denying = attesting(cosigned.key, validate={"message": "no", "deny": {"conditions": denial}})
    named = {"attestations": [{"name": "scan", "intoto": {"type": SCAN}}]}
    verified = "verifyAttestationSignatures(i, attestations.scan, [attestors.a]) > 0"
    clean = "extractPayload(i, attestations.scan).predicate.critical == 0"
    checks = [f"images.containers.all(i, {each})" for each in (verified, clean)]
    for policy in (attesting(cosigned.key), denying, in_cel(cosigned.key, *checks, **named)):
        for image in (cosigned.by_tag, cosigned.bundled, cosigned.only_attested):
            assert said(policy, image, registry).startswith("pass")
        for image in (cosigned.contradicted, signed.image):
            assert said(policy, image, registry).startswith("fail")
    assert "invalid signature" in said(attesting(signed.key), cosigned.by_tag, registry)
    # Neither with no verification, nor after one that failed.
    for first in ("true", f"images.containers.all(i, !({verified}))"):
        answer = said(in_cel(signed.key, first, checks[1], **named), cosigned.by_tag, registry)
        assert answer.startswith("error")
        assert "has been verified" in answer
