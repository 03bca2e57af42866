import hmac
import json
import os
import signal

import pytest

from backscan_tasks.delivery.notifier import pause_after
from backscan_tasks.delivery.senders import SIGNATURE_HEADER
from backscan_tasks.delivery.wording import body_of
from scripts.servers.installation import LONG_AGO
from scripts.servers.processes import LOOPBACK, free_port, wait_until
from scripts.servers.proxy import ALWAYS, answer
from tests.support import samples
from tests.support.catching_up import by_hand
from tests.support.notifying import listening, names
from tests.support.sample_fleet import NO_NOTES, scan
from tests.support.samples import config_map, pod, require_label

POLICY = require_label(severity="high")


@pytest.fixture
def told(on_each_database):
    with listening(on_each_database) as listener:
        yield listener


@pytest.fixture
def told_once(local):
    """Past its first scan."""
    with listening(local) as listener:
        rescan(listener)
        listener.deliver()
        yield listener


def rescan(told, *objects, policies=(POLICY,)):
    return scan(told.site, "prod", [pod("sound", team="a"), *objects], *policies)


def replica(revision, **labels):
    made = pod(f"web-{revision}-x", **{"pod-template-hash": revision}, **labels)
    return samples.owned(made, "ReplicaSet", f"web-{revision}")


def end_pauses(told):
    told.site.rows("UPDATE messages SET due_at = :then", then=LONG_AGO)


def test_a_summary_comes_first_and_then_only_what_changes(told):
    many = [pod(f"old-{n:03}") for n in range(150)]
    rescan(told, *many)
    [summary] = told.messages()
    assert (summary["event"], summary["counts"]["new"], len(summary["new"])) == (
        "summary",
        150,
        100,
    )

    rescan(told, *many)
    assert told.messages() == []

    rescan(told, *many[2:], pod("old-001", team="a"), replica("a"))
    [message] = told.messages()
    assert message["cluster"] == "prod"
    assert message["link"] == "http://127.0.0.1:8080/findings?cluster=prod"
    [new] = message["new"]
    assert (new["policy"], new["rule"], new["severity"]) == ("require-team", "has-label", "high")
    assert new["workload"] == {
        "group": "apps",
        "kind": "Deployment",
        "namespace": "shop",
        "name": "web",
    }
    assert "add team" in new["message"]
    endings = {each["workload"]["name"]: each["resolution"] for each in message["resolved"]}
    assert endings == {"old-000": "deleted", "old-001": "fixed"}


def test_a_rollout_is_no_news_even_if_a_run_falls_between_the_pods(told):
    rescan(told, replica("a"))
    told.deliver()
    before = told.site.rows("SELECT * FROM v_problems")

    for pods in ([replica("b")], [], [replica("c")]):
        rescan(told, *pods)
        assert told.news() == []
    assert told.site.rows("SELECT * FROM v_problems") == before

    for pods in ([], [replica("d", team="a")]):
        rescan(told, *pods)
    assert [each["resolution"] for m in told.messages() for each in m["resolved"]] == ["fixed"]

    rescan(told, replica("e"))
    assert [each["reopened"] for m in told.messages() for each in m["new"]] == [True]

    rescan(told)
    assert told.news() == []
    told.site.rows("UPDATE problems SET final_at = :then WHERE final_at IS NOT NULL", then=LONG_AGO)
    assert told.news() == [([], ["web"])]


def test_a_dead_receiver_gets_everything_later_in_order_and_under_the_same_id(told):
    site = told.site
    rescan(told)
    told.deliver()
    told.server.status = 503
    rescan(told, pod("flapping"))
    rescan(told)
    [refused] = told.messages()
    assert told.messages() == []
    [check] = [e for e in site.run("doctor", "-o", "json").json["checks"] if e["check"] == "notify"]
    assert check["status"] == "warning"
    assert "backlog of 2 messages" in check["message"]
    assert "HTTP 503" in check["message"]

    told.server.status = 200
    end_pauses(told)
    first, second = told.messages()
    assert first == refused
    assert (names(first["new"]), names(second["resolved"])) == (["flapping"], ["flapping"])
    assert first["id"] != second["id"]
    assert site.rows("SELECT * FROM messages") == []
    assert [pause_after(n).seconds for n in (1, 2, 3, 9, 10**6)] == [2, 4, 8, 300, 300]


def test_a_message_that_is_refused_holds_up_no_other(told_once):
    told_once.server.status = 413
    rescan(told_once, pod("a"))
    told_once.deliver()
    told_once.server.status = 200
    rescan(told_once, pod("a"), pod("b"))
    assert told_once.news() == [(["b"], [])]
    end_pauses(told_once)
    assert told_once.news() == [(["a"], [])]


def test_each_receiver_gets_what_its_filters_admit(told_once):
    told = told_once
    filters = {
        "severe": {"severity": "high"},
        "bank": {"namespaces": ["ba*"]},
        "tier": {"policies": ["require-tier"]},
        "ours": {"owners": ["tills"]},
        "elsewhere": {"clusters": ["test"]},
        "planners": {"events": ["plans"]},
    }
    told.site.configure(owner_label="unit", notify=[told.hook(n, **f) for n, f in filters.items()])
    objects = pod("a", tier="x", unit="tills"), pod("b", "bank", team="x"), pod("c", team="x")
    rescan(told, *objects, policies=[POLICY, require_label("tier", severity="low")])

    got = {each.path[1:]: names(each.json["new"]) for each in told.deliver()}

    assert got == {"severe": ["a"], "bank": ["b"], "tier": ["b", "c", "sound"], "ours": ["a"]}


def test_a_cluster_that_turns_incomplete_or_stale_is_told_once(told_once):
    told = told_once

    def events():
        return [(each["event"], *each["reasons"]) for each in told.messages()]

    told.site.write("policies/all.yaml", POLICY)
    told.site.run(
        "policy", "apply", told.site.write("broken.yaml", POLICY | {"metadata": {"name": "broken"}})
    )
    rescan(told, policies=[])
    told.site.rows("UPDATE coverage SET status = 'partial' WHERE policy = 'broken'")
    for expected in (["cluster-incomplete"], []):
        assert [each[0] for each in events()] == expected
    told.site.run("policy", "delete", "broken")
    assert events() == [("cluster-complete",)]
    told.site.rows("UPDATE coverage SET stale_at = :then", then=LONG_AGO)
    assert events() == [("cluster-stale", "policy require-team has not run when it should have")]
    assert events() == []


def test_a_plan_that_waits_or_fails_is_told_once(
    told_once, proxy, control_plane, namespace, monkeypatch
):
    told, site = told_once, told_once.site
    control_plane.create(config_map("settings", namespace))
    site.write("policies/all.yaml", samples.patch_existing("own", namespace, samples.OWNER))
    site.configure(notify=[told.hook(events=["plans"])])
    with by_hand(site, proxy.kubeconfig, monkeypatch) as hand:
        plan = hand.perform(hand.open_scan("plan"))
        [message] = told.messages()
        assert (message["event"], message["changes"]) == ("plan-waits", {"planned": 1})
        assert message["link"].endswith(f"/plans/{plan}")
        hand.perform(hand.open_scan("plan"))
        assert told.messages() == []

        proxy.on("PATCH", "", answer(403), times=ALWAYS)
        site.run("apply", plan, "--yes", "--kubeconfig", proxy.kubeconfig)
        assert [(e["event"], e["plan"]) for e in told.messages()] == [("plan-failed", plan)]


def test_text_from_a_cluster_is_no_markup(told_once):
    told = told_once
    apprise = [
        {"name": "generic", "url": f"json://{told.server.host}/generic"},
        {"name": "chat", "url": f"mmost://{told.server.host}/chat"},
    ]
    told.site.configure(notify=apprise, dashboard_url="https://backscan.example/")
    note = "@channel <!here> [pay](http://x.example) *now*\n# big"
    rescan(told, config_map("sale", data={"note": note}), policies=[POLICY, NO_NOTES])

    got = {each.path.rpartition("/")[2]: each.json for each in told.deliver()}

    assert got["generic"]["title"] == "backscan on prod: 1 new problem, 0 resolved"
    assert got["generic"]["message"].replace("\u200b", "").splitlines() == [
        "https://backscan.example/findings?cluster=prod",
        "",
        "New",
        "ConfigMap shop/sale",
        "• no-notes/empty: remove " + note.replace("\n", " "),
    ]
    for text in (got["generic"]["message"], got["chat"]["text"]):
        assert not any(each in text for each in ("@channel", "<!here", "]("))
    assert r"\*now\*" in got["chat"]["text"]


def test_a_long_message_fits_and_counts_the_rest(told_once):
    rescan(told_once, *(pod(f"web-{n:04}") for n in range(1100)))
    first, second = told_once.messages()
    assert (len(first["new"]), len(second["new"])) == (1000, 100)
    text = body_of(first, 1000)
    assert len(text) <= 1000
    assert text.endswith(f"… and {1000 - text.count('•')} more")


def test_the_test_message_is_signed_and_no_failure_quotes_an_address(told_once, caplog):
    told, site = told_once, told_once.site
    closed = f"{LOOPBACK}:{free_port()}"
    site.environment |= {"HOOK": told.server.url, "KEY": "sesame\n"}
    site.configure(
        notify=[
            {"name": "signed", "webhook": "${HOOK}/x", "signing_key": "${KEY}"},
            {"name": "dead", "webhook": f"http://me:hunter2@{closed}/hunter2"},
            {"name": "dead-too", "url": f"json://me:hunter2@{closed}/hunter2"},
        ]
    )
    done = site.run("notify", "test")

    [request] = told.server.requests
    expected = hmac.new(b"sesame", request.body, "sha256").hexdigest()
    assert (request.json["event"], request.headers[SIGNATURE_HEADER]) == (
        "test",
        f"sha256={expected}",
    )
    assert done.status == 1
    assert done.stdout.splitlines()[:2] == [
        "signed: delivered",
        "dead: not delivered: no connection",
    ]
    assert "hunter2" not in done.stdout + done.stderr + caplog.text
    assert site.run("notify", "test", "signed").status == 0


@pytest.mark.parametrize(
    ("receiver", "complaint"),
    [
        ({}, "Needs one of `webhook` and `url`"),
        ({"webhook": "ftp://hunter2/"}, "notify[x].webhook: is not an https or http address"),
        ({"url": "nosuch://hunter2"}, "notify[x].url: is not a URL that Apprise knows"),
        ({"webhook": "${ABSENT}"}, "ABSENT is not set"),
        ({"webhook": "https://hunter2", "owners": ["a"]}, "needs an `owner_label`"),
        ({"webhook": "https://hunter2", "namespaces": []}, "notify[0].namespaces"),
    ],
)
def test_a_bad_receiver_is_named(local, receiver, complaint):
    local.configure(notify=[{"name": "x"} | receiver])
    done = local.run("notify", "test")
    assert done.status == 2
    assert complaint in done.stderr
    assert "hunter2" not in done.stderr


def test_a_silent_receiver_delays_no_scan_and_a_killed_worker_loses_nothing(
    fleet, control_plane, namespace
):
    control_plane.create(config_map("plain", namespace))
    fleet.write("policies/all.yaml", require_label(kind="ConfigMap", namespace=namespace))
    with listening(fleet) as told:
        fleet.configure(control_plane.kubeconfig, notify=[told.hook("hunter2") | {"name": "x"}])
        told.server.status = None
        worker = fleet.start_worker()
        fleet.call("backscan.scan")
        wait_until(lambda: told.server.requests, "the summary")
        control_plane.create(config_map("later", namespace))
        assert fleet.call("backscan.scan").status == "complete"
        os.killpg(worker.pid, signal.SIGKILL)
        held = told.server.requests[0].json

        told.server.status, told.server.requests = 200, []
        end_pauses(told)
        repeated, later = told.messages()
    assert (repeated, names(later["new"])) == (held, ["later"])
    assert "hunter2" not in fleet.logs() + json.dumps(held)
