"""A stored verdict is reused until anything that it rests on changes, and never after."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from backscan import clock
from backscan.engine.scanning.scanner import Scanner
from scripts.servers.result_writes import ResultWrites
from tests.support.samples import (
    cel_policy,
    classic,
    config_map,
    denying,
    exception,
    matching,
    namespace_object,
    pod,
    require_label,
)

CART = pod("cart")
SETTINGS = {"name": "settings", "configMap": {"name": "settings", "namespace": "shop"}}


def denies(key, value, **rule):
    validate = denying(key, value=value)
    return classic("guard", {"name": "r", "match": matching("Pod"), "validate": validate} | rule)


IN_PRODUCTION = {"kinds": ["Pod"], "namespaceSelector": {"matchLabels": {"stage": "prod"}}}
SELECTING = denies(1, 1, match={"any": [{"resources": IN_PRODUCTION}]})
LOOKING_UP = denies("{{ settings.data.mode }}", "strict", context=[SETTINGS])
CEL_NAMESPACE = cel_policy("guard", "namespaceObject.metadata.labels.stage != 'prod'")
CEL_LOOKING_UP = cel_policy(
    "guard", "resource.Get('v1', 'configmaps', 'shop', 'settings').data.mode != 'strict'"
)
STRICT = config_map("settings", data={"mode": "strict"})


def scanned(installation, policies, objects):
    """The outcomes, which must be the same in the output and in the database."""
    printed = installation.run_on(objects, policies, "-o", "json").json["results"]
    outcomes = sorted(each["result"] for each in printed)
    assert outcomes == sorted(installation.column("SELECT result FROM v_results"))
    return outcomes


@pytest.mark.parametrize(
    ("before", "was", "after", "becomes"),
    [
        pytest.param(
            ([require_label()], [pod("cart", team="a")]),
            ["pass"],
            ([require_label()], [CART]),
            ["fail"],
            id="object",
        ),
        pytest.param(
            ([require_label(name="guard")], [pod("cart", team="a")]),
            ["pass"],
            ([require_label("tier", name="guard")], [pod("cart", team="a")]),
            ["fail"],
            id="policy",
        ),
        pytest.param(
            ([require_label(), exception("require-team", "cart")], [CART]),
            ["skip"],
            ([require_label(), exception("require-team", "other")], [CART]),
            ["fail"],
            id="exception",
        ),
        pytest.param(
            ([SELECTING], [CART, namespace_object(stage="test")]),
            [],
            ([SELECTING], [CART, namespace_object(stage="prod")]),
            ["fail"],
            id="namespace-labels",
        ),
        pytest.param(
            ([CEL_NAMESPACE], [CART, namespace_object(stage="test")]),
            ["pass"],
            ([CEL_NAMESPACE], [CART, namespace_object(stage="prod")]),
            ["fail"],
            id="namespace-in-cel",
        ),
        pytest.param(
            ([LOOKING_UP], [CART, config_map("settings")]),
            ["pass"],
            ([LOOKING_UP], [CART, STRICT]),
            ["fail"],
            id="looked-up-data",
        ),
        pytest.param(
            ([CEL_LOOKING_UP], [CART, config_map("settings")]),
            ["pass"],
            ([CEL_LOOKING_UP], [CART, STRICT]),
            ["fail"],
            id="looked-up-data-in-cel",
        ),
    ],
)
def test_a_change_reaches_the_result_and_so_does_its_undoing(local, before, was, after, becomes):
    assert [scanned(local, *each) for each in (before, after, before)] == [was, becomes, was]


def test_an_exception_ends_when_the_clock_passes_its_expiry(local, monkeypatch):
    expiry = datetime.now(UTC) + timedelta(days=1)
    policies = [require_label(), exception("require-team", "cart", expiresAt=expiry.isoformat())]
    assert scanned(local, policies, [CART]) == ["skip"]

    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return expiry + timedelta(seconds=1)

    monkeypatch.setattr("backscan.compiler.policy_set.datetime", Later)
    assert scanned(local, policies, [CART]) == ["fail"]


@pytest.mark.parametrize("family", ["classic", "cel"])
def test_a_rule_that_reads_the_clock_is_evaluated_again(local, family):
    deadline = f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
    policy = {
        "classic": denies(f"{{{{ time_after(time_now_utc(), '{deadline}') }}}}", True),
        "cel": cel_policy("guard", f"time.now() < timestamp('{deadline}')"),
    }[family]
    assert scanned(local, [policy], [CART]) == ["pass"]
    with clock.advanced(timedelta(days=2)):
        assert scanned(local, [policy], [CART]) == ["fail"]


@pytest.fixture
def judged(monkeypatch):
    """The name of each object that a scanner has been asked about."""
    names, judge = [], Scanner.judge_text

    def recording(scanner, text, ref, key):
        names.append(ref.name)
        return judge(scanner, text, ref, key)

    monkeypatch.setattr(Scanner, "judge_text", recording)
    return names


def test_a_rescan_evaluates_and_writes_only_what_has_changed(local, judged):
    policies = [require_label(), SELECTING, cel_policy("any-image", "has(object.spec.containers)")]
    others = [namespace_object(stage="prod"), pod("tidy", team="a")]
    first = scanned(local, policies, [CART, *others])
    judged.clear()
    writes = ResultWrites(local.database_url)

    assert scanned(local, policies, [CART, *others]) == first
    assert (judged, writes.count) == ([], 0)
    assert scanned(local, policies, [pod("cart", team="b"), *others]) != first
    assert judged == ["cart"]
    assert writes.count > 0


def restarted(times, **metadata):
    status = {"containerStatuses": [{"name": "app", "restartCount": times}]}
    metadata = CART["metadata"] | {"resourceVersion": str(times), "uid": "first"} | metadata
    return CART | {"metadata": metadata, "status": status}


def test_a_status_that_no_policy_reads_costs_no_evaluation_and_no_write(local, judged):
    policies = [require_label(), cel_policy("named", "object.metadata.name == 'cart'")]
    first = scanned(local, policies, [restarted(0)])
    judged.clear()
    writes = ResultWrites(local.database_url)

    assert scanned(local, policies, [restarted(1)]) == first
    assert (judged, writes.count) == ([], 0)
    assert scanned(local, policies, [restarted(2, uid="second")]) == first
    assert local.column("SELECT uid FROM objects WHERE name = 'cart'") == ["second"]


@pytest.mark.parametrize(
    "reader",
    [
        denies("{{ request.object.status.containerStatuses[0].restartCount }}", 1),
        cel_policy("guard", "object.status.containerStatuses.all(c, c.restartCount != 1)"),
    ],
    ids=["classic", "cel"],
)
def test_a_policy_that_reads_the_status_follows_it(local, reader):
    policies = [reader, cel_policy("any-image", "has(object.spec.containers)")]
    assert [scanned(local, policies, [restarted(times)]) for times in (0, 2, 1, 0)] == [
        ["pass", "pass"],
        ["pass", "pass"],
        ["fail", "pass"],
        ["pass", "pass"],
    ]


def test_unlike_pods_that_share_a_policy_s_verdict_all_follow_their_namespace_s_labels(local):
    policies = [SELECTING, cel_policy("teams", "object.metadata.labels.team != ''")]
    pods = [pod(name, team=name) for name in "abc"]

    assert "fail" not in scanned(local, policies, [*pods, namespace_object(stage="test")])
    assert scanned(local, policies, [*pods, namespace_object(stage="prod")]).count("fail") == 3


def test_a_failing_object_s_line_is_stored_and_follows_it(on_each_database):
    site = on_each_database
    failing = site.write("failing.yaml", require_label())
    passing = site.write("passing.yaml", cel_policy("any", "true"))

    def lines_after(policy, comments, *pods):
        texts = [json.dumps(each) for each in pods]
        objects = site.write("pods.yaml", "#\n" * comments + texts[0], *texts[1:])
        site.run("scan", policy, "-r", objects)
        rows = site.rows("SELECT name, origin FROM objects")
        return {name: origin.rpartition("pods.yaml:")[2] for name, origin in rows}

    tidy = pod("tidy", team="a")
    assert lines_after(failing, 0, CART, tidy) == {"cart": "1", "tidy": ""}
    assert lines_after(failing, 4, CART, tidy) == {"cart": "5", "tidy": ""}
    assert lines_after(passing, 6, CART, tidy) == {"cart": "7", "tidy": ""}
