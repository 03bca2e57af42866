from backscan_worker import metrics
from scripts.servers.control_plane import rule
from tests.support import samples
from tests.support.catching_up import by_hand
from tests.support.sample_fleet import scan
from tests.support.samples import deployment, namespace_object, pod, require_label

POLICY = require_label("tier")


def replica(namespace="shop", **labels):
    made = pod("web-a-x", namespace, **{"pod-template-hash": "a"}, **labels)
    return samples.owned(made, "ReplicaSet", "web-a")


def owner(site):
    """The one that all views agree on."""
    views = ("v_results", "v_findings", "v_policy_reports", "v_problems")
    [found] = {each for view in views for each in site.column(f"SELECT owner FROM {view}")}
    return found


def test_the_nearest_label_counts_when_only_labels_change(on_each_database):
    site = on_each_database
    site.configure(owner_label="team")

    def owner_with(in_namespace, on_workload, on_pod):
        objects = [namespace_object(**in_namespace), deployment("web", **on_workload)]
        scan(site, "prod", [*objects, replica(**on_pod)], POLICY)
        return owner(site)

    assert owner_with({}, {}, {}) == ""
    assert owner_with({"team": "a"}, {}, {}) == "a"
    assert owner_with({"team": "a"}, {"team": "b"}, {}) == "b"
    assert owner_with({"team": "a"}, {"team": "b"}, {"team": "c", "unit": "u"}) == "c"
    site.configure(owner_label="unit")
    assert owner_with({"team": "a"}, {"team": "b"}, {"team": "c", "unit": "u"}) == "u"
    assert owner_with({"unit": "v"}, {}, {}) == "v"
    site.run("prune")
    assert owner(site) == "v"

    [result] = site.run("report", "--owner", "v", "-o", "json").json["results"]
    assert result["properties"]["owner"] == "v"
    assert "nothing is stored about owner 'w'" in site.run("report", "--owner", "w").stderr

    del site.environment["BACKSCAN_CONFIG"]
    assert owner_with({"unit": "v"}, {}, {}) == "v"


def test_catch_ups_follow_the_labels_of_what_no_policy_selects(
    local, control_plane, namespace, monkeypatch
):
    control_plane.create(deployment("web", namespace, team="a"))
    control_plane.create(replica(namespace))
    local.write("policies/all.yaml", require_label("tier", namespace=namespace))

    def label(api_version, kind, namespace, name, team):
        control_plane.patch(
            api_version, kind, namespace, name, {"metadata": {"labels": {"team": team}}}
        )

    with by_hand(local, control_plane.kubeconfig, monkeypatch, owner_label="team") as hand:
        hand.scan()
        hand.catch_up()
        assert owner(local) == "a"
        label("apps/v1", "Deployment", namespace, "web", None)
        hand.catch_up()
        assert owner(local) == ""
        label("v1", "Namespace", "", namespace, "b")
        hand.catch_up()
        assert owner(local) == "b"

        def series():
            [family] = [
                e
                for e in metrics.FleetMetrics(hand.runtime).collect()
                if e.name.endswith("open_problems")
            ]
            return [(*each.labels.values(), each.value) for each in family.samples]

        assert series() == [("prod", "require-tier", "b", 1)]
        monkeypatch.setattr(metrics, "MOST_PROBLEM_SERIES", 0)
        assert series() == [("prod", "(others)", "(others)", 1)]


def test_only_an_owner_label_asks_for_more_and_a_refusal_costs_no_result(
    local, control_plane, namespace
):
    control_plane.create(replica(namespace))
    account = control_plane.account(rule("get list", "pods namespaces"))
    arguments = local.write("p.yaml", POLICY), "--cluster", "--kubeconfig", account.kubeconfig

    def notes():
        done = local.run("scan", *arguments, "-n", namespace, "-o", "json")
        assert (done.status, done.json["run"]["status"]) == (1, "complete")
        return " ".join(done.json["notes"])

    assert notes() == ""
    local.configure(owner_label="team")
    assert "labels of Deployment objects were not read" in notes()
