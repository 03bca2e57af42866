import pytest

from tests.support.samples import cel_policy, exception, owned, pod, require_label, resource

HISTORY = "SELECT name, resolution FROM v_findings ORDER BY name, first_run"


@pytest.fixture
def scan(on_each_database):
    def run(policies, objects, *arguments):
        return on_each_database.run_on(objects, policies, "--name", "prod", *arguments)

    return run


def test_a_finding_ends_with_its_reason_and_outlives_its_object(scan, on_each_database):
    policy = require_label()
    scan([policy], [pod(name) for name in ("fixed", "deleted", "excepted", "open")])
    (first_seen,) = set(on_each_database.column("SELECT first_seen FROM v_findings"))

    objects = [pod("fixed", team="a"), pod("excepted"), pod("open", image="shop/cart:2")]
    scan([policy, exception("require-team", "excepted")], objects)

    assert on_each_database.rows(HISTORY) == [
        ("deleted", "deleted"),
        ("excepted", "excepted"),
        ("fixed", "fixed"),
        ("open", None),
    ]
    assert set(on_each_database.column("SELECT first_seen FROM v_findings")) == {first_seen}
    assert set(on_each_database.rows("SELECT name, result FROM v_results")) == {
        ("fixed", "pass"),
        ("excepted", "skip"),
        ("open", "fail"),
    }
    assert "deleted" not in on_each_database.column("SELECT name FROM v_policy_reports")


def test_a_relapse_is_a_new_finding(scan, on_each_database):
    for labels in ({}, {"team": "a"}, {}):
        scan([require_label()], [pod("cart", **labels)])
    assert on_each_database.rows(HISTORY) == [("cart", "fixed"), ("cart", None)]


def test_a_finding_that_turns_into_an_error_stays_open(scan, on_each_database):
    policy = cel_policy("tiered", "object.metadata.labels.tier == 'gold'")
    scan([policy], [pod("cart", tier="tin")])
    scan([policy], [pod("cart")])
    assert on_each_database.rows("SELECT result, resolution FROM v_findings") == [("error", None)]


@pytest.mark.parametrize(
    "edited",
    [
        pytest.param(require_label(kind="Service"), id="other-kind"),
        pytest.param(require_label(namespace="elsewhere"), id="other-namespace"),
        pytest.param(require_label(background=False), id="background-off"),
    ],
)
def test_a_policy_that_no_longer_applies_has_fixed_nothing(scan, on_each_database, edited):
    scan([require_label()], [pod("cart")])
    scan([edited], [pod("cart")])
    assert on_each_database.rows(HISTORY) == [("cart", "policy removed")]


def test_the_last_object_of_a_custom_kind_counts_as_deleted(scan, on_each_database):
    scan([require_label(kind="Gizmo")], [resource("toys.example.com/v1", "Gizmo", "top")])
    scan([require_label(kind="Gizmo")], [])
    assert on_each_database.rows(HISTORY) == [("top", "deleted")]


def test_a_narrowed_run_touches_only_its_policies_and_namespace(scan, on_each_database):
    team, tier = require_label(), require_label("tier")
    scan([team, tier], [pod("cart", "shop"), pod("ledger", "bank")])
    scan([team], [], "-n", "shop")
    ended = "SELECT policy, name FROM v_findings WHERE resolved_at IS NOT NULL"
    assert on_each_database.rows(ended) == [("require-team", "cart")]
    assert on_each_database.column("SELECT count(*) FROM v_results") == [3]


def test_a_policy_file_never_resolves_a_stored_policys_findings(scan, on_each_database):
    on_each_database.run("policy", "apply", on_each_database.write("a.yaml", require_label()))
    scan([], [pod("cart", tier="gold"), pod("search")])

    lenient = require_label("tier", name="require-team")
    assert scan([lenient], [pod("cart", tier="gold")]).status == 0

    assert on_each_database.rows(HISTORY) == [("cart", None), ("search", None)]
    assert on_each_database.column("SELECT last_run FROM v_clusters") == [1]


def test_pods_know_their_top_level_workload(scan, on_each_database):
    objects = [
        owned(pod("web-5d-a", **{"pod-template-hash": "5d"}), "ReplicaSet", "web-5d"),
        owned(pod("report-x"), "Job", "report-29000000", "batch/v1"),
        owned(pod("db-0"), "StatefulSet", "db"),
        owned(resource("apps/v1", "StatefulSet", "db", "shop"), "Database", "main", "x.example/v1"),
        pod("alone"),
    ]
    scan([require_label(), require_label("tier", "StatefulSet")], objects)
    query = "SELECT name, workload_kind, workload_name FROM v_findings WHERE kind = 'Pod'"
    assert set(on_each_database.rows(query)) == {
        ("web-5d-a", "Deployment", "web"),
        ("report-x", "CronJob", "report"),
        ("db-0", "Database", "main"),
        ("alone", "Pod", "alone"),
    }


def test_tallies_follow_runs_and_leave_out_old_replica_sets(scan, on_each_database):
    def replica_set(name, replicas, **labels):
        body = resource("apps/v1", "ReplicaSet", name, "shop", labels, spec={"replicas": replicas})
        return owned(body, "Deployment", "web")

    policy = require_label(kind="ReplicaSet", severity="high")
    scan([policy], [replica_set("web-1", 0), replica_set("web-2", 3)])
    scan([policy], [replica_set("web-1", 0), replica_set("web-2", 3, team="a")])

    tallies = 'SELECT run, result, severity, "count" FROM v_tallies WHERE "count" > 0 ORDER BY run'
    assert on_each_database.rows(tallies) == [(1, "fail", "high", 1), (2, "pass", "", 1)]
    assert on_each_database.column("SELECT name FROM v_findings WHERE dormant") == ["web-1"]


def test_diff_tells_new_from_ended_and_ignores_what_came_back(scan, on_each_database):
    scan([require_label()], [pod("fixed"), pod("relapsed"), pod("same")])
    scan([require_label()], [pod("fixed"), pod("relapsed", team="a"), pod("same"), pod("brief")])
    scan([require_label()], [pod("fixed", team="a"), pod("relapsed"), pod("same"), pod("new")])

    done = on_each_database.run("diff", 1, 3, "-o", "json")

    assert done.status == 1
    assert [each["resource"]["name"] for each in done.json["new"]] == ["new"]
    ended = [(each["resource"]["name"], each["resolution"]) for each in done.json["fixed"]]
    assert ended == [("fixed", "fixed")]
    assert "1 new problem, 1 ended" in on_each_database.run("diff", 1, 3).stdout
    assert on_each_database.run("diff", 3, 3).status == 0
    assert "there is no run 9" in on_each_database.run("diff", 1, 9).stderr
