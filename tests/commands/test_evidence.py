"""Exceptions and history, as an audit asks for them."""

import csv
import io

from tests.commands.test_gating import NAMES, POLICIES, cart, replica
from tests.support.dashboard import blocks, visiting, words
from tests.support.samples import cel_policy, exception, pod, require_label, resource

STATES = "SELECT namespace, name, state, waived, reason FROM v_exceptions ORDER BY namespace, name"
ALL, OURS = "a" * 16, "b" * 16


def scan(site, *objects):
    site.write("app.yaml", *objects)
    return site.run("scan", "policies.yaml", "-r", "app.yaml", "--name", "prod", "-o", "json")


def test_diff_and_report_remember_how_far_a_problem_reached(on_each_database):
    site = on_each_database
    site.write("policies.yaml", *POLICIES)
    first = scan(site, cart("root"), replica("till", "a1")).json["run"]
    second = scan(site, cart("root", "root-too"), replica("till", "b2")).json["run"]
    scan(site, cart("app"), replica("till", "b2"))

    worse = site.run("diff", 1, 2, "-o", "json")
    assert (worse.status, worse.json["fixed"]) == (1, [])
    assert {(e["workload"]["name"], e["policy"]) for e in worse.json["new"]} == {
        ("cart", each) for each in NAMES
    }
    assert site.run("diff", 2, 1).status == 0

    then = site.run("report", "--as-of", first["finishedAt"], "-o", "json")
    assert (then.status, then.json["summary"]["fail"]) == (1, 8)
    assert {e["resource"]["name"] for e in then.json["results"]} == {"cart", "till-a1-x"}
    assert "root-too" not in then.stdout
    assert "root-too" in site.run("report", "--as-of", second["finishedAt"], "-o", "json").stdout
    assert site.run("report", "--as-of", "2001-01-01").status == 3

    since = site.column("SELECT min(first_seen) FROM v_findings WHERE name = 'till-a1-x'")[0]
    rows = csv.DictReader(io.StringIO(site.run("report", "--result", "fail", "-o", "csv").stdout))
    assert {(row["name"], row["policyKind"], row["firstSeen"]) for row in rows} == {
        ("till-b2-x", kind, f"{str(since)[:19].replace(' ', 'T')}Z")
        for kind in ("ClusterPolicy", "ValidatingPolicy")
    }


def test_generated_exceptions_outlive_a_rollout_and_are_listed(local):
    local.write("policies.yaml", *POLICIES[-2:])
    local.write("app.yaml", replica("till", "a1"))
    arguments = "scan", "policies.yaml", "-r", "app.yaml"
    local.write(
        "waivers.yaml", local.run(*arguments, "--generate-exceptions", "--reason", "OPS-1").stdout
    )
    local.write("app.yaml", replica("till", "b2"))
    done = local.run(*arguments, "-e", "waivers.yaml", "-o", "csv")
    listed = local.rows(STATES)
    assert done.status == 0
    assert {e["waiver"] for e in csv.DictReader(io.StringIO(done.stdout))} == {
        e.name for e in listed
    }
    assert [each[2:] for each in listed] == [("in use", 1, "OPS-1")] * 2
    local.run(*arguments)
    assert local.rows(STATES) == []


def waiver(namespace, name, pod_name, policy="require-team", **metadata):
    notes = {"backscan.io/reason": f"<b>for {pod_name}"}
    own = {"namespace": namespace, "name": name, "annotations": notes} | metadata
    return exception(policy, pod_name) | {"metadata": own}


def test_each_exception_is_listed_with_what_it_waives(on_each_database):
    site = on_each_database
    partial = {"policyRefs": [{"kind": "ValidatingPolicy", "name": "any"}], "images": ["a"]}
    site.write(
        "store.yaml",
        require_label(),
        cel_policy("any", "true"),
        waiver("shop", "allow", "cart"),
        waiver("zz-bank", "allow", "zz-ledger"),
        waiver("lab", "allow", "reformed"),
        waiver("lab", "old", "cart", labels={"cleanup.kyverno.io/ttl": "2001-01-01"}),
        waiver("lab", "orphan", "zz", policy="gone"),
        waiver("platform", "wide", "ca*"),
        resource("policies.kyverno.io/v1", "PolicyException", "partial", "lab", spec=partial),
    )
    site.run("policy", "apply", "store.yaml")
    assert site.rows(STATES)[0].state == "not known"
    site.write(
        "app.yaml", pod("cart"), pod("zz-ledger", "zz-bank"), pod("reformed", "lab", team="a")
    )
    site.run("scan", "-r", "app.yaml", "--name", "prod")

    assert [each[:4] for each in site.rows(STATES)] == [
        ("lab", "allow", "unused", 0),
        ("lab", "old", "expired", 0),
        ("lab", "orphan", "unused", 0),
        ("lab", "partial", "not known", 0),
        ("platform", "wide", "in use", 1),
        ("shop", "allow", "in use", 1),
        ("zz-bank", "allow", "in use", 1),
    ]
    site.configure(dashboard_tokens=[{"name": "shop", "token": OURS, "namespaces": ["shop"]}])
    with visiting(site, ALL) as client:
        whole, ours = (
            client.get("/exceptions", headers={"Authorization": f"Bearer {e}"}) for e in (ALL, OURS)
        )
    rows = blocks(whole, "tr")
    assert rows[1] == "lab/allow unused require-team · applied <b>for reformed never nothing"
    assert "01 Jan 2001" in rows[3]
    assert rows[-1].endswith("Pod zz-bank/zz-ledger require-team / has-label · 1 object on prod")
    assert [row.split()[0] for row in blocks(ours, "tr")[1:]] == ["platform/wide", "shop/allow"]
    assert "for cart" in words(ours)
    assert "zz" not in ours.text
    assert "for ca*" not in ours.text
