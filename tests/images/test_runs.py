"""Image policies in stored runs: what is asked, what is kept, and who waits for whom."""

import threading

import yaml

from scripts.servers.installation import LONG_AGO
from scripts.servers.paths import EXAMPLES
from scripts.servers.registry import new_key, public_pem
from tests.support.image_policies import (
    BASIC,
    PASSWORD,
    by_key,
    classic,
    front,
    in_cel,
    plain_http,
    pod,
    pull_secret,
    tagged,
    verifying,
    wanting,
)

LABELLED = classic("labelled", validate={"pattern": {"metadata": {"labels": {"team": "?*"}}}})


def outcomes(installation, objects, *policies):
    document = installation.run_on(objects, policies, "-o", "json").json
    return sorted(each["result"] for each in document["results"])


def test_cost_follows_images_and_only_successes_are_kept(on_each_database, registry, signed):
    installation, policy = on_each_database, verifying(by_key(signed.key))
    unsigned = registry.push("shop/late")
    pods = [pod(tagged(signed.image), name=f"p{number}") for number in range(600)]

    def asked(*more, policy=policy):
        before = registry.requests
        return outcomes(installation, [*pods, *more], policy), registry.requests - before

    installation.configure(registries=plain_http(registry))
    assert asked() == (["pass"] * 600, 3)
    del pods[1:]
    assert asked() == (["pass"], 1)
    assert asked(policy=verifying(by_key(signed.key), useCache=False)) == (["pass"], 3)
    assert asked(policy=verifying(by_key(public_pem(new_key()))))[0] == ["fail"]
    installation.rows("UPDATE verifications SET verified_at = :time", time=LONG_AGO)
    assert asked() == (["pass"], 3)
    assert asked(pod(unsigned))[0] == ["fail", "pass"]
    registry.sign(unsigned, signed.private_key)
    assert asked(pod(unsigned))[0] == ["pass", "pass"]


def test_no_verdict_outlives_a_moved_tag_or_a_changed_image(local, registry, signed):
    local.configure(registries=plain_http(registry))
    image = registry.push("shop/rolling")
    registry.sign(image, signed.private_key)
    policies = (
        verifying(by_key(signed.key), imageReferences=["*/shop/*"]),
        in_cel(signed.key, matchImageReferences=[{"glob": "*/shop/*"}]),
        LABELLED,
    )
    assert outcomes(local, [pod(f"{registry.host}/other")], *policies) == ["fail", "pass"]
    assert outcomes(local, [pod(tagged(image))], *policies) == ["fail", "pass", "pass"]
    registry.push("shop/rolling")
    assert outcomes(local, [pod(tagged(image))], *policies) == ["fail", "fail", "fail"]
    printed = local.run_on([pod(tagged(image))], policies, "-o", "policyreport").stdout
    assert [len(each["results"]) for each in yaml.safe_load_all(printed)] == [3]


def test_an_outage_ends_no_finding_and_no_password_is_kept(local, registry, signed):
    unsigned, policy = registry.push("shop/open"), verifying(by_key(signed.key))
    with front(registry, wanting(BASIC, "Basic")) as private:
        local.configure(registries=plain_http(private))
        objects = [
            pod(tagged(each, private), name=name, imagePullSecrets=[{"name": "pull"}])
            for name, each in (("good", signed.image), ("bad", unsigned))
        ] + [pull_secret("shop", private.host)]
        first = local.run_on(objects, [policy], "-o", "json")
    assert sorted(each["result"] for each in first.json["results"]) == ["fail", "pass"]
    (finding,) = local.column("SELECT id FROM findings")
    # Not even the image whose signature is in the cache passes.
    assert outcomes(local, objects, policy) == ["error", "error"]
    assert finding in local.column("SELECT id FROM findings WHERE resolved_at IS NULL")
    kept = b"".join(each.read_bytes() for each in local.folder.glob("backscan.db*"))
    for text in (PASSWORD, BASIC.split()[1]):
        assert text.encode() not in kept
        assert text not in first.stdout + first.stderr


def test_a_slow_registry_delays_only_the_policies_that_ask_it(
    fleet, control_plane, namespace, registry, signed
):
    released = threading.Event()
    with front(registry, lambda _: released.wait(60) and None) as slow:
        fleet.configure(registries=plain_http(registry, slow))
        policies = [
            verifying(by_key(signed.key), name=name, imageReferences=[f"{server.host}/*"])
            for name, server in (("a-slow", slow), ("prompt", registry))
        ]
        fleet.write("policies/all.yaml", *policies, LABELLED)
        subject = pod(tagged(signed.image, slow), signed.image)
        subject["metadata"]["namespace"] = namespace
        control_plane.create(subject)
        fleet.start_worker()
        run = fleet.send("backscan.scan", cluster="prod", namespace=namespace).get(timeout=120)
        ended = "FROM jobs WHERE run_id = :id AND status = 'complete'"
        fleet.await_rows(f"SELECT 1 {ended} AND name = 'prompt'", id=run)
        assert sorted(fleet.column(f"SELECT name {ended}", id=run)) == ["labelled", "prompt"]
        released.set()
        assert fleet.await_run(run).status == "complete"
    results = fleet.rows("SELECT policy, result FROM v_results ORDER BY policy")
    assert results == [("a-slow", "pass"), ("labelled", "fail"), ("prompt", "pass")]


def test_compare_takes_image_policies(local, registry, signed):
    local.configure(registries=plain_http(registry))
    old = local.write("old.yaml", verifying(by_key(signed.key)))
    unsigned = registry.push("shop/plain")
    pods = local.write("pods.yaml", pod(signed.image), pod(signed.image, unsigned, name="mixed"))
    for key, status in ((signed.key, 0), (public_pem(new_key()), 1)):
        done = local.run("compare", old, "--with", local.write("new.yaml", in_cel(key)), "-r", pods)
        assert done.status == status, done


def test_the_example_verifies_once_it_is_given_a_registry_and_a_key(local, registry, signed):
    local.configure(registries=plain_http(registry))
    text = (EXAMPLES / "images" / "signed-by-us.yaml").read_text()
    policy = text.replace("registry.shop.example", f"{registry.host}/shop")
    key = {"apiVersion": "v1", "kind": "ConfigMap", "data": {"cosign.pub": signed.key}}
    key["metadata"] = {"name": "release-key", "namespace": "kyverno"}
    objects = [key, pod(tagged(signed.image)), pod(registry.push("shop/plain"), name="other")]
    assert outcomes(local, objects, policy) == ["fail", "pass"]
