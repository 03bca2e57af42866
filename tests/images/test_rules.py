"""Which images a rule judges, by which digest, and what it refuses."""

import pytest

from backscan.engine.images.references import spellings
from backscan.errors import PolicyError
from backscan.values.images import parse_image
from scripts.servers.registry import new_key, public_pem
from tests.support.evaluation import validation_of
from tests.support.image_policies import (
    by_key,
    classic,
    in_cel,
    pod,
    results,
    said,
    tagged,
    verifying,
)

KEY = public_pem(new_key())


def test_a_pod_is_judged_by_what_it_runs_and_not_by_its_tag(registry, signed):
    unsigned, current = registry.push("shop/moved"), registry.push("shop/moved")
    registry.sign(current, signed.private_key)
    tag = tagged(current)
    for policy in (verifying(by_key(signed.key)), in_cel(signed.key)):
        pods = [
            pod(tag, name="new", running=current),
            pod(tag, name="old", running=f"docker-pullable://{unsigned}"),
            pod(tag, name="pending"),
            pod(tag, name="config-id", running=unsigned[-71:]),
            pod(f"{tag}-gone", name="gone", running=current),
        ]
        found = {each["resource"]["name"]: each for each in results(policy, pods, registry)}
        assert [name for name, each in found.items() if each["result"] != "pass"] == ["old"]
        assert f"it runs {unsigned[-71:]}, but the tag 1 now means" in found["old"]["message"]
        assert "the tag 1-gone is gone" in found["gone"]["message"]
        assert "it runs" not in found["new"]["message"]


def test_a_signed_index_covers_the_image_that_it_lists(registry, signed):
    amd64, arm64, stranger = (registry.push("shop/multi", User=each) for each in "abc")
    index = registry.push_index("shop/multi", "1", arm64=arm64, amd64=amd64)
    registry.sign(index, signed.private_key)
    policy, tag = verifying(by_key(signed.key)), tagged(index)
    assert said(policy, pod(tag, running=arm64), registry).endswith(f"signatures for {tag}")
    assert said(policy, pod(tag, running=stranger), registry).startswith("fail")

    entry = {"name": "data", "imageRegistry": {"reference": "{{ images.containers.c0.reference }}"}}
    words = "{{data.resolvedImage}} {{data.configData.config.User}} {{data.identifier}} "
    denial = {"message": words + "{{ length(data.manifestList.manifests) }}", "deny": {}}
    looking = classic(context=[entry], validate=denial)
    assert said(looking, tag, registry) == f"fail: {index} a 1 2"
    expression = (
        "object.spec.containers.map(c, c.image).map(image, image.GetMetadata(image)).all(m, "
        f"m.config.config.User == 'a' && m.digest == '{index[-71:]}' && m.tag == '1' && "
        "m.repository == 'shop/multi' && size(m.imageIndex.manifests) == 2)"
    )
    in_plain_cel = in_cel(None, expression, kind="ValidatingPolicy")
    assert said(in_plain_cel, tag, registry) == "pass: success"
    assert "has no image 1-gone" in said(in_plain_cel, f"{tag}-gone", registry)


def test_each_selected_image_has_a_result_also_in_controllers(registry, signed):
    unsigned, skipped = registry.push("shop/plain"), registry.push("shop/debug")
    patterns = {"imageReferences": ["*/shop/*"], "skipImageReferences": ["*/debug*"]}
    subject = pod(signed.image, signed.image, skipped, f"{registry.host}/other:1")
    subject["spec"]["initContainers"] = [{"name": "first", "image": unsigned}]
    template = {"spec": {"template": {"spec": subject["spec"]}}}
    deployment = subject | {"apiVersion": "apps/v1", "kind": "Deployment"} | template
    cron_job = subject | {"apiVersion": "batch/v1", "kind": "CronJob"}
    objects = [subject, deployment, cron_job | {"spec": {"jobTemplate": template}}]
    found = results(verifying(by_key(signed.key), **patterns), objects, registry)
    assert sorted((e["rule"], e["properties"]["image"], e["result"]) for e in found) == sorted(
        (rule, *each)
        for rule in ("check", "autogen-check", "autogen-cronjob-check")
        for each in ((unsigned, "fail"), (signed.image, "pass"), (skipped, "skip"))
    )
    for kind in ("ImageValidatingPolicy", "NamespacedImageValidatingPolicy"):
        selection = [{"glob": "*/shop/{signed,none}*"}, {"expression": "ref.contains('plain')"}]
        policy = in_cel(signed.key, kind=kind, matchImageReferences=selection)
        messages = [each["message"] for each in results(policy, objects, registry)]
        assert messages == [f"image {unsigned} is not verified"] * 3
        policy["spec"]["validationConfigurations"]["required"] = False
        assert [each["result"] for each in results(policy, objects, registry)] == ["pass"] * 3


def test_images_can_be_taken_from_any_field(registry, signed):
    unsigned = registry.push("shop/plain")
    subject = pod(signed.image, volumes=[{"name": "v", "image": {"reference": unsigned}}])
    extractors = {"imageExtractors": {"Pod": [{"path": "/spec/volumes/*/image/reference"}]}}
    assert said(verifying(by_key(signed.key), rule=extractors), subject, registry)[:4] == "fail"
    volumes = [{"name": "volumes", "expression": "object.spec.volumes.map(v, v.image.reference)"}]
    assert "is not verified" in said(in_cel(signed.key, images=volumes), subject, registry)


def test_required_and_verify_digest_are_honoured(registry, signed):
    tag, entry = tagged(signed.image), by_key(signed.key)
    for policy in (
        verifying(entry, verifyDigest=None),
        in_cel(signed.key, validationConfigurations={}),
    ):
        assert said(policy, signed.image, registry).startswith("pass")
        assert said(policy, tag, registry).startswith("fail")
        assert "digest" in said(policy, tag, registry)
    assert said(verifying(), signed.image).startswith("fail: unverified image")
    assert said(verifying(required=False, verifyDigest=True), signed.image).startswith("pass")
    assert said(verifying(required=False, verifyDigest=True), tag).startswith("fail: missing")
    assert said(verifying(by_key(KEY), required=False), tag, registry).startswith("fail")
    assert said(verifying(entry), f"{tag}-gone", registry).startswith("fail")


def test_preconditions_and_exceptions_apply(registry, signed):
    never = {"preconditions": [{"key": 1, "operator": "Equals", "value": 2}]}
    assert said(verifying(by_key(KEY), rule=never), signed.image).startswith("skip")
    policy = verifying(by_key(KEY))
    spec = {"exceptions": [{"policyName": "signed", "ruleNames": ["check"]}]}
    spec["match"] = policy["spec"]["rules"][0]["match"]
    head = {"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": {"name": "e"}}
    (result,) = results([policy, head | {"spec": spec}], [pod(signed.image)], registry)
    assert (result["result"], result["properties"]["wouldFail"]) == ("skip", "true")


def test_no_spelling_slips_past_a_pattern():
    pinned = parse_image(f"Index.Docker.io/library/nginx:1@sha256:{'0' * 64}")
    assert {"docker.io/nginx:1", "docker.io/library/nginx:1"} <= set(spellings(pinned))


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (verifying({"keys": {"kms": "awskms:///alias/release"}}), "KMS"),
        (verifying(by_key("hashivault://release"), by_key(KEY), count=1), "hashivault"),
        (verifying(attestations=[{"type": "sbom"}]), "no attestors"),
        (verifying(by_key(KEY), type="Notary"), "Notary"),
        (verifying({"keyless": {"subject": "a", "additionalExtensions": {"x": "y"}}}), "extension"),
        (in_cel("", attestors=[{"name": "a", "cosign": {"key": {"kms": "gcpkms://a"}}}]), "KMS"),
        (in_cel("", attestors=[{"name": "a", "notary": {"tsaCerts": {"value": "a"}}}]), "tsaCerts"),
    ],
)
def test_what_cannot_be_verified_is_refused_by_name(policy, words):
    validation = validation_of(policy)
    (left_out,) = validation.left_out
    assert left_out.is_unsupported
    assert words in left_out.reason
    assert not validation.kinds


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (verifying(by_key("nonsense")), "publicKeys: a key is not a public key"),
        (verifying(by_key(KEY, annotation={})), "did you mean annotations"),
        (verifying({"attestor": {"entries": [by_key(KEY)], "cont": 1}}), "did you mean count"),
        (verifying({"keyless": {"rekor": {}}}), "anybody"),
        (verifying({}), "exactly one of"),
        (verifying(attestors=[{"entries": []}]), "entries: is required"),
        (verifying(by_key(KEY), imageReferences=[]), "imageReferences: is required"),
        (in_cel(KEY, matchImageReference=[]), "did you mean matchImageReferences"),
        (in_cel(KEY + KEY), "more than one key"),
    ],
)
def test_a_mistake_is_refused_with_its_field(policy, words):
    with pytest.raises(PolicyError, match=words):
        validation_of(policy)
