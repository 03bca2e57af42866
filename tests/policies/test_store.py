from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.support.samples import cel_policy, exception, pod, require_label

POLICIES = "SELECT name, generation, ready FROM v_policies ORDER BY name"
FINDINGS = "SELECT policy, resolution FROM v_findings ORDER BY policy"


@pytest.fixture
def store(on_each_database):
    on_each_database.write("pods.yaml", pod("cart"))
    return on_each_database


def apply(store, *documents):
    return store.run("policy", "apply", store.write("sent.yaml", *documents))


def test_generation_follows_the_spec_alone(store):
    policy = require_label() | {"status": {"ready": False, "forged": True}}
    assert apply(store, policy).stdout == "clusterpolicy/require-team created\n"
    created = store.stored_policy("require-team")
    assert "forged" not in created["status"]
    assert apply(store, policy).stdout.endswith("unchanged\n")
    assert store.stored_policy("require-team") == created

    assert apply(store, require_label(severity="high")).stdout.endswith("configured\n")
    assert store.rows(POLICIES) == [("require-team", 1, True)]
    apply(store, require_label("tier", name="require-team"))
    assert store.rows(POLICIES) == [("require-team", 2, True)]
    assert store.stored_policy("require-team")["status"] == created["status"]


def test_results_record_their_generation(store):
    apply(store, require_label())
    apply(store, require_label("tier", name="require-team"))
    assert store.run("scan", "-r", "pods.yaml").status == 1
    assert store.column("SELECT generation FROM v_results") == [2]


def test_a_stale_resource_version_is_a_conflict(store):
    apply(store, require_label())
    fetched = store.stored_policy("require-team")
    fetched["spec"]["rules"][0]["name"] = "first-edit"
    assert apply(store, fetched).status == 0

    fetched["spec"]["rules"][0]["name"] = "second-edit"
    refused = apply(store, fetched)
    assert refused.status == 2
    assert "conflict" in refused.stderr
    assert store.stored_policy("require-team")["spec"]["rules"][0]["name"] == "first-edit"


def test_one_invalid_document_stores_nothing(store):
    apply(store, cel_policy("named", "has(object.metadata.name)"))
    before = store.stored_policy("named")

    refused = apply(store, require_label(), cel_policy("named", "has(("))

    assert refused.status == 2
    assert "spec.validations[0].expression" in refused.stderr
    assert "sent.yaml" in refused.stderr
    assert (store.stored_policy("named"), store.rows(POLICIES)) == (before, [("named", 1, True)])


def test_the_status_has_conditions_and_autogen_in_each_familys_shape(store):
    automatic = require_label()
    automatic["metadata"]["annotations"] = {}
    apply(store, automatic, cel_policy("named", "has(object.metadata.name)", autogen={}))

    status = store.stored_policy("require-team")["status"]
    assert [(each["type"], each["status"]) for each in status["conditions"]] == [
        ("Compiled", "True")
    ]
    names = [rule["name"] for rule in status["autogen"]["rules"]]
    assert names == ["autogen-has-label", "autogen-cronjob-has-label"]
    status = store.stored_policy("named")["status"]
    assert status["conditionStatus"]["ready"] is True
    assert set(status["autogen"]["configs"]) == {"defaults", "cronjobs"}


def test_deleting_a_policy_ends_its_findings_only(store):
    apply(store, require_label(), require_label("tier"))
    store.run("scan", "-r", "pods.yaml")

    assert store.run("policy", "delete", "require-team").status == 0

    assert store.rows(FINDINGS) == [("require-team", "policy removed"), ("require-tier", None)]
    assert store.column("SELECT policy FROM v_results") == ["require-tier"]
    assert store.run("policy", "delete", "require-team").status == 2


def test_deleting_a_policy_that_was_only_ever_a_file_ends_its_findings(store):
    store.run("scan", store.write("policy.yaml", require_label()), "-r", "pods.yaml")
    assert store.run("policy", "delete", "require-team").status == 0
    assert store.rows(FINDINGS) == [("require-team", "policy removed")]
    assert store.column("SELECT status FROM v_clusters") == [None]


def test_namesakes_are_told_apart_by_kind(local):
    apply(local, require_label(name="same"), cel_policy("same", "true"))
    assert "add --kind" in local.run("policy", "get", "same").stderr
    got = local.run("policy", "get", "validatingpolicy/same", "-o", "json")
    assert got.json["kind"] == "ValidatingPolicy"
    local.run("policy", "delete", "same", "--kind", "ClusterPolicy")
    _, row = local.run("policy", "list").stdout.splitlines()
    assert row.split() == ["same", "ValidatingPolicy", "1", "True", "applied"]


def test_the_store_follows_its_folder(store):
    store.configure()
    apply(store, require_label("applied"))
    path = store.write("policies/team.yaml", require_label())
    store.run("scan", "-r", "pods.yaml")
    store.write("policies/team.yaml", require_label("tier", name="require-team"))
    store.run("policy", "list")
    assert store.rows(POLICIES) == [("require-applied", 1, True), ("require-team", 2, True)]

    path.unlink()
    store.run("policy", "list")
    assert store.rows(FINDINGS) == [("require-applied", None), ("require-team", "policy removed")]


@pytest.mark.parametrize(
    "accident",
    [
        pytest.param(lambda path: path.parent.rename(path.parent.with_name("x")), id="no-folder"),
        pytest.param(lambda path: path.write_text("spec: [unclosed"), id="broken-yaml"),
        pytest.param(lambda path: path.write_text("\n"), id="empty-file"),
        pytest.param(
            lambda path: path.write_text(yaml.dump(cel_policy("labelled", "("))), id="bad-edit"
        ),
        pytest.param(lambda path: path.write_text(yaml.dump(cel_policy("", "true"))), id="no-name"),
    ],
)
def test_an_accident_in_the_folder_removes_nothing_and_shows(local, accident):
    local.configure()
    local.write("pods.yaml", pod("cart"))
    path = local.write("policies/a.yaml", cel_policy("labelled", "has(object.metadata.labels)"))
    assert local.run("scan", "-r", "pods.yaml").status == 1

    accident(path)
    done = local.run("scan", "-r", "pods.yaml", "-o", "json")

    assert (done.status, done.json["run"]["status"]) == (3, "partial")
    assert "policies" in done.json["gaps"][0]
    assert local.column("SELECT generation FROM v_policies WHERE name = 'labelled'") == [1]
    unready = local.column("SELECT message FROM v_policies WHERE state = 'not ready'")
    assert unready
    assert all("not run" in each for each in unready)
    assert local.rows(FINDINGS) == [("labelled", None)]


def test_a_new_policy_that_does_not_compile_is_not_ready_and_stops_no_other(store):
    store.configure()
    store.write("policies/all.yaml", cel_policy("broken", "has(("), require_label())

    done = store.run("scan", "-r", "pods.yaml", "-o", "json")

    assert done.status == 3
    assert done.json["gaps"][0].startswith("policy broken is not ready: ")
    assert [each["policy"] for each in done.json["results"]] == ["require-team"]
    assert store.rows(POLICIES) == [("broken", 1, False), ("require-team", 1, True)]

    store.write("policies/all.yaml", cel_policy("broken", "true"), require_label())
    assert store.run("scan", "-r", "pods.yaml").status == 1
    assert store.rows(POLICIES)[0] == ("broken", 2, True)


def test_exceptions_count_only_from_allowed_namespaces(local):
    local.write("pods.yaml", pod("cart"))
    local.write("policies/all.yaml", require_label(), exception("require-team", "cart"))
    for source in ([], ["policies"]):
        local.configure(exception_namespaces=["def*"])
        assert local.run("scan", *source, "-r", "pods.yaml").status == 0
        local.configure(exception_namespaces=["platform"])
        done = local.run("scan", *source, "-r", "pods.yaml")
        assert done.status == 1
        assert "not in the setting exception_namespaces" in done.stdout


def test_stored_health_checks_are_used_and_leave_with_their_file(store):
    store.configure()
    checks = [{"apiVersion": "v1", "kind": "Pod", "current": "metadata.name == 'cart'"}]
    path = store.write("policies/pod-health.yaml", yaml.dump(checks))

    assert store.run("health", "-r", "pods.yaml").status == 0
    assert store.rows("SELECT name, status FROM v_health") == [("cart", "Current")]
    assert "pod-health" in store.run("policy", "list").stdout

    path.unlink()
    store.run("policy", "list")
    assert store.rows("SELECT * FROM v_health") == []


@pytest.mark.parametrize(("days", "result"), [(10, "skip"), (40, "fail")])
def test_a_stored_exceptions_ttl_counts_from_its_creation(local, days, result):
    waiver = exception("require-team", "cart")
    created = f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%dT%H:%M:%SZ}"
    waiver["metadata"] |= {
        "creationTimestamp": created,
        "labels": {"cleanup.kyverno.io/ttl": "30d"},
    }
    local.configure()
    local.write("policies/a.yaml", require_label(), waiver)

    local.run_on([pod("cart")], [])

    assert local.column("SELECT result FROM v_results") == [result]
