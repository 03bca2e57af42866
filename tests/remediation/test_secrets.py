"""A Secret's values are written where the rules say, and appear nowhere else."""

import base64

import pytest

from scripts.servers.proxy import lose_answer
from tests.support.samples import OWNER, resource

OLD, NEW = "canary-7f3a-old", "canary-7f3a-new"
ALLOW = ("--allow", "no-undo")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture
def vault(site):
    """Collects commands' output, and at the end looks for the values there and on disk."""
    data = {"token": encoded(OLD), "spare": encoded(NEW)}
    site.cluster.create(resource("v1", "Secret", "vault", site.namespace, data=data))
    outputs = []
    yield outputs
    files = [each.read_bytes() for each in site.backscan.folder.glob("backscan.db*")]
    everything = b"".join(files) + "".join(e.stdout + e.stderr for e in outputs).encode()
    assert files
    for trace in ("canary-7f3a", encoded(OLD), encoded(NEW)):
        assert trace.encode() not in everything


def copying(site, patch):
    policy = site.policy(patch)
    path = f"/api/v1/namespaces/{site.namespace}/secrets/vault"
    call = {"urlPath": path, "jmesPath": "base64_decode(data.token)"}
    policy["spec"]["rules"][0]["context"] = [{"name": "token", "apiCall": call}]
    return policy


def test_a_derived_value_is_masked_recomputed_and_cannot_be_undone(site, vault):
    site.config_maps("settings")
    vault.append(site.run_plan(copying(site, {"data": {"url": "db://{{ token }}"}})))
    site.edit("vault", {"data": {"token": encoded(NEW)}}, "Secret")
    site.on_write(lose_answer)

    vault += [site.backscan.run("apply", 1, *ALLOW, stdin="y\n"), site.undo(1)]

    assert [each.status for each in vault] == [0, 0, 1]
    assert "+   url: '***'" in vault[0].stdout
    assert "cannot be undone" in site.changes(1)["settings"].reason
    assert site.get("settings")["data"]["url"] == f"db://{NEW}"
    vault.append(site.run_plan(site.policy({"data": {"user": "shop"}})))


def test_a_change_to_a_secrets_data_shows_only_where_it_is(site, vault):
    rotate = site.policy({"data": {"token": "{{ target.data.spare }}"}}, "Secret")

    vault += [site.run_plan(rotate), site.apply(1, *ALLOW, "-o", "json")]

    assert "~   token: '***'" in vault[0].stdout
    assert vault[1].json["changes"][0]["patch"][0]["value"] == "***"
    assert site.get("vault", "Secret")["data"]["token"] == encoded(NEW)


def test_a_masked_change_that_now_hits_another_key_is_stale(site, vault):
    site.edit("vault", {"data": {"other": encoded(NEW)}}, "Secret")
    spare = "{{ target.data.spare }}"
    plan = site.plan({"data": {"token": spare, "other": spare}}, "Secret")
    site.edit("vault", {"data": {"other": encoded(OLD)}}, "Secret")

    vault.append(site.apply(plan, *ALLOW))

    assert (site.statuses(plan), site.writes()) == ({"vault": "stale"}, [])


def test_a_masked_change_that_does_not_settle_is_not_repeated(site, vault):
    site.config_maps("settings")
    plan = site.preview(copying(site, {"data": {"mode": "{{ target.data.mode }}{{ token }}"}}))
    site.on_write(lose_answer)

    vault += [site.apply(plan["plan"], *ALLOW), site.apply(plan["plan"], *ALLOW)]

    assert site.get("settings")["data"]["mode"] == f"plain{OLD}"
    assert "check it by hand" in site.changes(1)["settings"].reason


def test_a_refusal_does_not_quote_the_value(site, vault):
    site.config_maps("settings")

    vault.append(site.run_plan(copying(site, {"metadata": {"labels": {"a": "{{ token }}!"}}})))

    assert site.statuses(1) == {"settings": "refused"}


def test_a_secrets_labels_are_no_secret_and_can_be_undone(site, vault):
    vault += [site.run_plan(site.policy(OWNER, "Secret")), site.apply(1), site.undo(1)]

    assert "owner: platform" in vault[0].stdout
    assert (site.statuses(1), site.labels("vault", "Secret")) == ({"vault": "undone"}, {})
