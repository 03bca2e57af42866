"""What the chart renders."""

import pytest
import yaml

from backscan.version import VERSION
from backscan_tasks.delivery.publishing_api import VERBS
from tests.support.chart import CHART, RELEASE, helm, rendered
from tests.support.samples import classic, matching

EVERY_OPTION = {
    "image": {"tag": "1.2", "pullSecrets": [{"name": "registry"}]},
    "secrets": {"kubeconfigs": "fleet"},
    "policies": {"files": {"none.yaml": "# none yet\n"}, "configMaps": ["team.policies"]},
    "rbac": {"secrets": True, "write": [{"apiGroups": ["apps"], "resources": ["deployments"]}]},
    "serviceAccount": {"annotations": {"role": "auditor"}},
    "podAnnotations": {"team": "platform"},
    "tolerations": [{"operator": "Exists"}],
    "networkPolicy": {"dashboardFrom": [{"podSelector": {}}]},
    "monitoring": {"enabled": True, "labels": {"release": "prometheus"}},
}
each_configuration = pytest.mark.parametrize(
    "values", [pytest.param({}, id="defaults"), pytest.param(EVERY_OPTION, id="every-option")]
)


def kinds(groups, resources):
    return [{"apiGroups": groups, "resources": resources}]


@each_configuration
def test_helm_lint_accepts_it(binaries, values):
    done = helm(binaries, "lint", "--strict", CHART, values=values)
    assert done.returncode == 0, done.stdout


def test_an_upgrade_that_reuses_values_lacks_the_newer_ones(binaries):
    secrets = dict.fromkeys(("registries", "notify", "limitedTokens"))
    lacking = rendered(binaries, rbac={"generate": None, "cleanup": None}, secrets=secrets)
    assert lacking == rendered(binaries)


def test_its_version_is_the_packages():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == VERSION


@each_configuration
def test_backscan_finds_it_clean_under_the_restricted_level(binaries, local, values):
    level = {"podSecurity": {"level": "restricted", "version": "latest"}}
    container = {"securityContext": {"readOnlyRootFilesystem": True}}
    read_only = {"pattern": {"spec": {"template": {"spec": {"containers": [container]}}}}}
    policy = classic(
        "hardened",
        {"name": "restricted", "match": matching("Deployment"), "validate": level},
        {"name": "read-only", "match": matching("Deployment"), "validate": read_only},
    )
    manifests = helm(binaries, "template", RELEASE, CHART, values=values).stdout

    done = local.run(
        "scan", local.write("p.yaml", policy), "-r", "-", "-o", "json", stdin=manifests
    )

    assert [each["result"] for each in done.json["results"]] == ["pass"] * 6
    assert done.status == 0


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        pytest.param({"rbac": {"read": kinds(["*"], ["*"])}}, "wildcard", id="everything"),
        pytest.param({"rbac": {"read": kinds([""], ["*"])}}, "wildcard", id="the-core-group"),
        pytest.param({"rbac": {"write": kinds(["*"], ["secrets"])}}, "wildcard", id="any-group"),
        pytest.param({"rbac": {"read": kinds([""], ["secrets"])}}, "rbac.secrets", id="read"),
        pytest.param({"rbac": {"write": kinds([""], ["secrets"])}}, "rbac.secrets", id="write"),
        pytest.param({"rbac": {"secrets": "false"}}, "want boolean", id="text-for-false"),
        pytest.param({"rbac": {"write": True}}, "want array", id="write-names-no-kinds"),
        pytest.param({"policies": {"files": {"labels": "x"}}}, "labels", id="file-never-read"),
        pytest.param({"settings": {"policies": ["x"]}}, "policies.files", id="own-policy-paths"),
    ],
)
def test_values_that_would_mislead_are_refused(binaries, values, complaint):
    done = helm(binaries, "template", RELEASE, CHART, values=values)
    assert done.returncode == 1
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("cluster", "is_granted"),
    [
        ({}, False),
        ({"publish": "none"}, False),
        ({"publish": "policyreport", "kubeconfig": "other"}, False),
        ({"publish": "policyreport"}, True),
    ],
)
def test_reports_may_be_written_only_where_they_are_published(binaries, cluster, is_granted):
    objects = rendered(binaries, settings={"clusters": [{"name": "local"} | cluster]})
    roles = [each for (kind, _), each in objects.items() if kind == "ClusterRole"]
    granted = [
        resource
        for role in roles
        for rule in role["rules"]
        if set(VERBS) <= set(rule["verbs"])
        for resource in rule["resources"]
    ]
    reports = ["policyreports", "clusterpolicyreports", "reports", "clusterreports"]
    assert granted == (reports if is_granted else [])


def test_only_workers_hold_credentials_for_clusters(binaries):
    objects = rendered(binaries, **EVERY_OPTION)

    def credentials(component):
        spec = objects["Deployment", f"audit-backscan-{component}"]["spec"]["template"]["spec"]
        secrets = [each["secret"]["secretName"] for each in spec["volumes"] if "secret" in each]
        return spec["automountServiceAccountToken"], secrets

    assert credentials("worker") == (True, ["fleet"])
    assert credentials("scheduler") == credentials("dashboard") == (False, [])
    assert "Secret" not in {kind for kind, _ in objects}


@pytest.mark.parametrize(
    ("options", "open_ports"),
    [
        ({}, ["metrics"]),
        ({"metricsFrom": []}, []),
        ({"dashboardFrom": [{"podSelector": {}}]}, ["http", "metrics"]),
    ],
)
def test_a_port_with_no_peers_is_closed(binaries, options, open_ports):
    policy = rendered(binaries, networkPolicy=options)["NetworkPolicy", "audit-backscan-pods"]
    rules = policy["spec"]["ingress"] or []
    assert [rule["ports"][0]["port"] for rule in rules] == open_ports
    assert all(rule["from"] for rule in rules)


def test_the_monitor_scrapes_workers_and_the_scheduler_for_the_alerts(binaries):
    objects = rendered(binaries, **EVERY_OPTION)
    monitor = objects["PodMonitor", "audit-backscan-pods"]["spec"]
    rule = objects["PrometheusRule", "audit-backscan-alerts"]
    pods = [each["spec"]["template"] for (kind, _), each in objects.items() if kind == "Deployment"]

    scraped = {
        container["name"]
        for pod in pods
        for container in pod["spec"]["containers"]
        if monitor["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
        and container["ports"][0]["name"] == monitor["podMetricsEndpoints"][0]["port"]
    }

    assert scraped == {"worker", "scheduler"}
    assert rule["spec"] == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    assert rule["metadata"]["labels"]["release"] == "prometheus"
