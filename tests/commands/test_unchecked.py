"""Nothing is green that was not checked."""

import pytest

from backscan.cluster.misspelt_kinds import meant_kind
from tests.support.dashboard import visiting
from tests.support.samples import (
    OWNER,
    cel_policy,
    classic,
    condition,
    config_map,
    exception,
    matching,
    namespace_object,
    patch_existing,
    pod,
    require_label,
    resource,
)

GOOD = [pod(team="checkout", tier="web")]
OFF = require_label("tier", background=False)


def test_a_rule_for_admission_is_named_and_counted_but_is_no_gap(local):
    done = local.run_on(GOOD, [require_label(), OFF], "-o", "json")

    assert done.status == 0
    assert "1 rule or policy is not meant for this run; each has a note" in done.json["notes"]
    assert dict(local.rows("SELECT policy, status FROM v_jobs")) == {
        "require-team": "complete",
        "require-tier": "not run",
    }


@pytest.mark.parametrize("command", ["scan", "plan"])
def test_a_run_in_which_no_rule_could_run_says_so(local, command):
    done = local.run_on(GOOD, [OFF], command=command)

    assert (done.status, "no rule could run" in done.stdout) == (3, True)
    assert "matched" not in done.stdout + done.stderr


def test_a_rule_that_cannot_be_run_makes_the_run_partial(local):
    signed = {
        "name": "signed",
        "match": matching("Pod"),
        "validate": {"manifests": {"attestors": []}},
    }
    done = local.run_on(GOOD, [require_label(), classic("signed", signed)], "-o", "json")

    assert done.status == 3
    assert local.column("SELECT policy FROM v_jobs WHERE status = 'partial'") == ["signed"]


def test_all_rules_runs_the_admission_only_ones(local):
    assert local.run_on([pod()], [OFF], "--all-rules").status == 1
    local.configure(all_rules=True)
    assert local.run_on(GOOD, [OFF]).status == 0


@pytest.mark.parametrize(
    ("objects", "policy", "options", "words"),
    [
        (GOOD, require_label("a", "ConfigMpa"), [], "did you mean ConfigMap?"),
        (GOOD, cel_policy("a", "true", "configmpas"), [], "did you mean"),
        ([*GOOD, resource("v1", "ConfigMpa", "a")], OFF, [], "rules for ConfigMap do not see it"),
        (GOOD, OFF, ["-n", "shpo"], "there is no namespace 'shpo'"),
    ],
)
def test_a_slip_of_the_finger_is_not_clean(local, objects, policy, options, words):
    done = local.run_on(objects, [require_label(), policy], *options, "-o", "json")

    assert done.status == 3
    assert any(words in gap for gap in done.json["gaps"])


@pytest.mark.parametrize("kind", ["pod", "Pods", "Pdo", "Deploymnet", "Secrett", "Ingres", "Jobb"])
def test_near_misses(kind):
    assert meant_kind(kind, None)


@pytest.mark.parametrize(
    "kind", ["Pod", "Rule", "Route", "Rollout", "Release", "JobSet", "Pool", "ServiceMonitor"]
)
def test_other_projects_kinds_are_no_near_misses(kind):
    assert not meant_kind(kind, None)


def test_an_error_counts_whatever_its_severity(local):
    assert local.run_on(GOOD, [cel_policy("a", "object.absent")], "--fail-on", "high").status == 1


def test_a_filter_that_names_nothing_is_refused(local):
    local.run_on(GOOD, [require_label()])

    assert local.run("report", "-n", "shop", "--policy", "require-team").status == 0
    assert [local.run("report", *e).status for e in (["-n", "shpo"], ["--policy", "x"])] == [2, 2]
    with visiting(local) as client:
        pages = ("/findings?namespace=shop", "/findings?namespace=shpo", "/health?namespace=shpo")
        assert [client.get(page).status_code for page in pages] == [200, 404, 404]


def test_what_is_stored_and_not_run_says_so_everywhere(local):
    local.configure(exception_namespaces=["security"])
    local.write("policies/a.yaml", require_label(), OFF, exception("require-team", "cart"))
    local.write("policies/b.yaml", "spec: [unclosed")

    listed, examined = local.run("policy", "list").stdout, local.run("doctor").stdout
    with visiting(local) as client:
        page = client.get("/policies").text

    states = dict(local.rows("SELECT name, state FROM v_policies"))
    assert sorted(states.values()) == ["not ready", "not run", "ready"]
    for shown in (listed, examined, page):
        words = " ".join(shown.split())
        assert all(each in words for each in ("background", "exception_namespaces", "b.yaml"))
        assert words.count("not run") >= 3


def test_a_plans_page_shows_its_errors(local):
    broken = patch_existing("tidy", "shop", {"data": {"mode": "{{ target.data.absent }}"}})
    local.run_on([namespace_object(), config_map("settings")], [broken], command="plan")

    with visiting(local) as client:
        page = client.get("/plans/1").text

    assert "tidy/patch on ConfigMap shop/settings" in page
    assert "No  changes" not in page


def test_an_exception_that_cannot_be_decided_clears_no_write(local):
    unsure = exception(
        "tidy", "shop", kind="Namespace", conditions=condition("{{ request.object.absent }}")
    )
    policies = [patch_existing("tidy", "shop", OWNER), unsure]

    done = local.run_on(
        [namespace_object(), config_map("a")], policies, "-o", "json", command="plan"
    )

    assert (done.status, done.json["changes"]) == (1, [])
