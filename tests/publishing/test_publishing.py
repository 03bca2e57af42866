"""Reports in a real cluster, as results change and as others meddle."""

from types import SimpleNamespace
from unittest import mock

import pytest

from backscan_models.db.connection import Database
from backscan_tasks.delivery import publishing_api
from backscan_tasks.delivery.publishing import Publishers
from backscan_tasks.delivery.publishing_lease import OtherPublisherError, PublishingLease
from backscan_tasks.environment import load_settings
from backscan_tasks.pipeline.runtime import Runtime
from backscan_worker.metrics import FleetMetrics
from scripts.servers.control_plane import rule
from scripts.servers.installation import LONG_AGO
from scripts.servers.processes import wait_until
from scripts.servers.proxy import answer, lose_answer
from scripts.servers.report_crds import install_report_crds
from tests.support.catching_up import by_hand
from tests.support.samples import config_map, definition, patch_existing, require_label, resource

POLICY_REPORTS, OPEN_REPORTS = "wgpolicyk8s.io/v1alpha2", "openreports.io/v1alpha1"
REPORTS = "reports"
READING = rule("get list", "namespaces configmaps")


class Prod:
    """A cluster that backscan publishes in, and one namespace of it."""

    def __init__(self, installation, plane, proxy, namespace):
        self.backscan, self.plane, self.proxy = installation, plane, proxy
        self.namespace = namespace
        self.policy = require_label(kind="ConfigMap", namespace=namespace, severity="high")
        self.configure()
        installation.write("policies/team.yaml", self.policy)

    def configure(self, kubeconfig=None, **fields):
        self.kubeconfig = str(kubeconfig or self.proxy.kubeconfig)
        cluster = {"name": "prod", "kubeconfig": self.kubeconfig, "publish": "policyreport"}
        self.backscan.configure(clusters=[cluster | fields], writes_per_second=1000)

    def add(self, name, **labels):
        return self.plane.create(config_map(name, self.namespace, **labels))

    def label(self, name, **labels):
        self.plane.patch("v1", "ConfigMap", self.namespace, name, {"metadata": {"labels": labels}})

    def command(self, name, *arguments):
        place = ("--cluster", "--kubeconfig", self.kubeconfig, "--name", "prod")
        done = self.backscan.run(name, *arguments, *place)
        assert done.status < 2, done
        return done

    def work(self):
        """What a worker does. Returns its requests for reports."""
        before = len(self.proxy.seen("*", REPORTS))
        with mock.patch.dict("os.environ", self.backscan.environment):
            settings = load_settings()
        database = Database(self.backscan.database_url)
        for thread in Publishers(database, lambda: settings).sweep():
            thread.join()
        database.close()
        return [each.method for each in self.proxy.seen("*", REPORTS)[before:]]

    def scan(self):
        """Returns the writes that follow."""
        self.command("scan")
        return sorted(each for each in self.work() if each != "GET")

    def reports(self, api_version=POLICY_REPORTS, kind="PolicyReport"):
        listed = self.plane.list(api_version, kind, self.namespace)
        ours = [e for e in listed if "backscan/published" in e["metadata"].get("labels", {})]
        by_name = {each["scope"]["name"]: each for each in ours}
        assert len(by_name) == len(ours)
        return by_name

    def results(self, *kind):
        return {n: [e["result"] for e in r["results"]] for n, r in self.reports(*kind).items()}

    def row(self):
        return self.backscan.rows("SELECT * FROM v_publishing")[0]

    def checks(self):
        checks = self.backscan.run("doctor", "-o", "json").json["checks"]
        return [each for each in checks if each["check"] == "publishing"]

    def is_incomplete(self):
        with mock.patch.dict("os.environ", self.backscan.environment):
            database, broker = Database(self.backscan.database_url), SimpleNamespace(depth=int)
            metrics = {
                e.name: e for e in FleetMetrics(Runtime(database, broker, load_settings)).collect()
            }
        return bool(metrics["backscan_publishing_incomplete"].samples[0].value)


@pytest.fixture
def make_prod(control_plane, proxy, namespace):
    install_report_crds(control_plane)
    yield lambda installation: Prod(installation, control_plane, proxy, namespace)
    control_plane.request("DELETE", f"/apis/{POLICY_REPORTS}/namespaces/{namespace}/policyreports")
    control_plane.request("DELETE", f"/apis/{POLICY_REPORTS}/clusterpolicyreports")


@pytest.fixture
def prod(make_prod, local):
    return make_prod(local)


def test_reports_follow_results_and_only_changes_are_written(make_prod, on_each_database):
    prod = make_prod(on_each_database)
    cart, _ = prod.add("cart"), prod.add("till", team="shop")
    assert prod.work() == []
    assert prod.is_incomplete()

    assert prod.scan() == ["POST", "POST"]
    report, uid = prod.reports()["cart"], cart["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "cart", "uid": uid}
    assert report["metadata"]["name"] == f"{uid}-backscan"
    assert report["metadata"]["ownerReferences"] == [owner]
    assert report["scope"] == owner | {"namespace": prod.namespace}
    assert report["summary"] == {"pass": 0, "fail": 1, "warn": 0, "error": 0, "skip": 0}
    (result,) = report["results"]
    assert "add team" in result.pop("message")
    assert result.pop("timestamp")["seconds"] > 0
    assert result == {
        "policy": "require-team",
        "rule": "has-label",
        "result": "fail",
        "severity": "high",
        "source": "kyverno",
        "scored": True,
        "properties": {"process": "background scan", "violations": "/metadata/labels/"},
    }
    assert prod.row()[:6] == ("prod", "policyreport", 2, 0, 0, "")
    assert ([each["status"] for each in prod.checks()], prod.is_incomplete()) == (["ok"], False)

    assert prod.work() == []
    prod.label("till", tier="web")
    assert prod.scan() == []
    prod.label("cart", team="shop")
    prod.plane.delete("v1", "ConfigMap", prod.namespace, "till")
    prod.add("till")
    assert prod.scan() == ["DELETE", "PATCH", "POST"]
    assert prod.results() == {"cart": ["pass"], "till": ["fail"]}

    draft = require_label("tier", kind="ConfigMap", namespace=prod.namespace)
    prod.command("scan", prod.backscan.write("draft.yaml", draft))
    assert prod.work() == []

    prod.configure(publish_passes=False)
    prod.work()
    assert prod.results() == {"till": ["fail"]}


def test_an_apply_and_a_policys_removal_are_published_without_a_listing(prod):
    prod.add("cart")
    mode = patch_existing("mode", prod.namespace, {"data": {"mode": "strict"}})
    prod.backscan.run("policy", "apply", prod.backscan.write("mode.yaml", mode))
    plan = prod.command("plan", "-o", "json").json["plan"]
    prod.scan()
    assert prod.results() == {"cart": ["fail", "fail"]}

    assert prod.backscan.run("apply", plan, "--yes").status == 0
    assert prod.work() == ["PATCH"]
    assert prod.results() == {"cart": ["pass", "fail"]}

    prod.backscan.run("policy", "delete", "mode")
    assert prod.work() == ["PATCH"]
    assert prod.results() == {"cart": ["fail"]}


def test_a_catch_up_costs_one_write_for_each_report_that_changes(prod, monkeypatch):
    for name in ("fixed", "touched", "deleted"):
        prod.add(name, tier="db")
    with by_hand(prod.backscan, None, monkeypatch) as hand:
        hand.scan()
        prod.work()
        prod.label("fixed", team="shop")
        prod.label("touched", tier="web")
        prod.plane.delete("v1", "ConfigMap", prod.namespace, "deleted")
        prod.add("new")
        hand.catch_up()

    assert sorted(prod.work()) == ["DELETE", "PATCH", "POST"]
    assert prod.results() == {"fixed": ["pass"], "touched": ["fail"], "new": ["fail"]}


def test_a_scan_mends_its_own_reports_and_touches_no_other(prod):
    uids = {e: prod.add(e)["metadata"]["uid"] for e in ("deleted", "edited", "shared", "taken")}
    place = POLICY_REPORTS, "PolicyReport", prod.namespace

    def other(name, manager):
        labels = {"app.kubernetes.io/managed-by": manager}
        return prod.plane.create(resource(*place[:2], name, prod.namespace, labels, results=[]))

    others = [
        other(uids["shared"], "kyverno"),
        other(uids["edited"], "backscan"),
        other(f"{uids['taken']}-backscan", "trivy"),
    ]
    prod.scan()
    prod.plane.delete(*place, f"{uids['deleted']}-backscan")
    prod.plane.patch(*place, f"{uids['edited']}-backscan", {"results": [], "scope": None})
    stray = prod.plane.get(*place, f"{uids['shared']}-backscan")
    prod.plane.create(
        stray | {"metadata": stray["metadata"] | {"name": "x", "resourceVersion": ""}}
    )
    prod.scan()

    assert prod.results() == {"deleted": ["fail"], "edited": ["fail"], "shared": ["fail"]}
    assert (prod.row().failed, "is not backscan's" in prod.row().failure) == (1, True)
    assert prod.backscan.run("publish", "prod").status == 3

    assert "remove its `publish`" in prod.backscan.run("unpublish", "prod", "--yes").stderr
    prod.configure(publish=None)
    assert prod.work() == []
    assert "unpublish prod" in prod.checks()[0]["remedy"]
    assert prod.backscan.run("unpublish", "prod", stdin="n\n").status == 2
    assert prod.backscan.run("unpublish", "prod", "--yes").stdout.startswith("deleted 3 reports")
    left = prod.plane.list(*place)
    assert {each["metadata"]["resourceVersion"] for each in left} == {
        each["metadata"]["resourceVersion"] for each in others
    }
    assert prod.checks() == []


def test_a_missing_crd_or_permission_is_a_gap_in_publishing_alone(prod):
    def retry():
        prod.backscan.rows("UPDATE publications SET retry_at = :then", then=LONG_AGO)
        prod.work()

    account = prod.plane.account(
        READING, rule("get list create patch delete", groups="wgpolicyk8s.io")
    )
    kubeconfig = prod.proxy.kubeconfig_for(account)
    prod.configure(kubeconfig)
    prod.add("cart")
    prod.scan()

    prod.configure(kubeconfig, publish="openreports")
    assert prod.scan() == []
    assert prod.backscan.column("SELECT DISTINCT status FROM v_runs") == ["complete"]
    assert "no CRD for Report (openreports.io/v1alpha1)" in prod.row().problem
    assert (prod.checks()[0]["status"], prod.is_incomplete()) == ("failed", True)

    prod.plane.apply(definition(OPEN_REPORTS, "Report", "reports"))
    prod.plane.apply(definition(OPEN_REPORTS, "ClusterReport", "clusterreports", "Cluster"))
    wait_until(lambda: retry() or "CRD" not in prod.row().problem, "discovery")
    assert "forbidden to get, list, create, patch, delete reports" in prod.row().problem

    rules = prod.checks()[0]["rules"]
    account.grant(READING, rule("delete", groups="wgpolicyk8s.io"), *rules)
    retry()
    assert (prod.results(OPEN_REPORTS, "Report"), prod.results()) == ({"cart": ["fail"]}, {})
    assert (prod.row().problem, prod.is_incomplete()) == ("", False)
    prod.configure(publish=None)
    assert prod.backscan.run("unpublish", "--kubeconfig", prod.kubeconfig, "-y").status == 0
    assert prod.results(OPEN_REPORTS, "Report") == {}


def test_a_lost_answer_or_a_refusal_holds_up_no_other_report(prod):
    for name in "abc":
        prod.add(name)
    prod.proxy.on("POST", REPORTS, lose_answer)
    prod.proxy.on("POST", REPORTS, answer(422), after=2)
    prod.scan()
    prod.backscan.rows("UPDATE publications SET retry_at = :then", then=LONG_AGO)
    prod.work()
    assert (len(prod.reports()), prod.is_incomplete()) == (2, True)

    prod.backscan.rows("UPDATE pending_reports SET retry_at = :then", then=LONG_AGO)
    prod.work()
    assert (len(prod.reports()), prod.is_incomplete()) == (3, False)


def test_one_process_publishes_at_a_time_and_a_dead_one_is_replaced(prod):
    prod.add("cart")
    prod.command("scan")
    (cluster_id,) = prod.backscan.column("SELECT id FROM clusters")
    frozen = PublishingLease(Database(prod.backscan.database_url), cluster_id)

    assert prod.work() == []
    assert "another process" in prod.backscan.run("publish", "prod").stderr
    prod.backscan.rows("UPDATE publications SET leased_until = :then", then=LONG_AGO)
    assert "POST" in prod.work()
    with pytest.raises(OtherPublisherError):
        frozen.close()


def test_a_change_during_a_write_is_published_too(prod):
    def change(_exchange):
        prod.label("cart", team="shop")
        prod.command("scan")

    prod.add("cart")
    prod.proxy.on("POST", REPORTS, change)

    assert prod.scan() == ["PATCH", "POST"]
    assert prod.results() == {"cart": ["pass"]}


def test_writes_keep_to_the_rate(prod, monkeypatch):
    pauses = []
    clock = SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append)
    monkeypatch.setattr(publishing_api, "time", clock)
    prod.configure(reports_per_second=0.5)
    for name in "abc":
        prod.add(name)

    assert (prod.scan(), pauses) == (["POST"] * 3, [2, 2, 2])


def test_namespaces_and_replaced_secrets_get_reports_and_reports_get_none(prod):
    def secret():
        return prod.plane.create(resource("v1", "Secret", "login", prod.namespace))["metadata"][
            "uid"
        ]

    kinds = ("Secret", "PolicyReport", "Namespace")
    policies = [require_label(kind=e, namespace=prod.namespace, name=e.lower()) for e in kinds]
    prod.backscan.write("policies/team.yaml", *policies)
    secret()
    prod.scan()
    prod.plane.delete("v1", "Secret", prod.namespace, "login")
    uid = secret()
    prod.scan()

    assert {name: each["scope"]["uid"] for name, each in prod.reports().items()} == {"login": uid}
    listed = prod.plane.list(POLICY_REPORTS, "ClusterPolicyReport")
    assert [each["scope"]["name"] for each in listed] == [prod.namespace]
