import json
import os
import pty
import subprocess

import pytest
import typer
import yaml

from backscan.reports.formats import Format
from backscan_worker.cli import app
from tests.support.installation import COMMAND
from tests.support.paths import EXAMPLES
from tests.support.samples import cel_policy, exception, pod, require_label


@pytest.fixture
def site(local):
    local.write("policy.yaml", require_label(severity="medium"))
    local.write("pods.yaml", pod("cart", team="checkout"), pod("legacy"))
    return local


def test_json_is_one_document_with_every_result(site):
    done = site.run("scan", "policy.yaml", "-r", "pods.yaml", "-o", "json")
    assert (done.status, done.json["run"]["id"], done.json["run"]["status"]) == (1, 1, "complete")
    assert done.json["summary"] == {"pass": 1, "fail": 1, "warn": 0, "error": 0, "skip": 0}
    first = done.json["results"][0]
    assert (first["policy"], first["rule"], first["result"]) == (
        "require-team",
        "has-label",
        "pass",
    )
    assert first["resource"] == {
        "apiVersion": "v1",
        "kind": "Pod",
        "namespace": "shop",
        "name": "cart",
    }


@pytest.mark.parametrize("format", list(Format))
def test_every_format_names_the_failing_object(site, format):
    done = site.run("scan", "policy.yaml", "-r", "pods.yaml", "-o", format)
    assert done.status == 1
    assert "legacy" in done.stdout
    assert "add team" in done.stdout


def test_files_and_a_cluster_give_the_same_verdicts(site, control_plane, namespace):
    objects = [pod("cart", namespace, team="checkout"), pod("legacy", namespace)]
    for each in objects:
        control_plane.create(each)
    site.environment["KUBECONFIG"] = str(control_plane.kubeconfig)
    arguments = "scan", "policy.yaml", "-n", namespace, "-o", "json"

    live = site.run(*arguments, "--cluster").json
    piped = site.run(*arguments, "-r", "-", stdin=yaml.dump_all(objects)).json

    assert live["results"] == piped["results"]
    assert (live["run"]["cluster"], live["summary"]["fail"]) == ("test", 1)


@pytest.mark.parametrize(("threshold", "status"), [("high", 0), ("medium", 1), ("info", 1)])
def test_fail_on_gates_by_severity(site, threshold, status):
    assert (
        site.run("scan", "policy.yaml", "-r", "pods.yaml", "--fail-on", threshold).status == status
    )


def test_generated_exceptions_waive_today_and_not_tomorrow(site):
    site.write(
        "policy.yaml", require_label(), cel_policy("labelled", "has(object.metadata.labels)")
    )
    generated = site.run("scan", "policy.yaml", "-r", "pods.yaml", "--generate-exceptions")
    site.write("exceptions.yaml", generated.stdout)
    again = "scan", "policy.yaml", "-e", "exceptions.yaml", "-r", "pods.yaml", "-o", "json"
    assert site.run(*again).status == 0

    site.write("pods.yaml", pod("legacy"), pod("newcomer"))
    failing = {
        r["resource"]["name"] for r in site.run(*again).json["results"] if r["result"] == "fail"
    }
    assert failing == {"newcomer"}


def test_compare_finds_where_a_rewrite_is_more_lenient(site):
    site.write("new.yaml", cel_policy("require-team", "has(object.metadata.labels)"))
    site.write("pods.yaml", pod("cart", team="checkout"), pod("legacy"), pod("slips", tier="a"))
    done = site.run("compare", "policy.yaml", "--with", "new.yaml", "-r", "pods.yaml", "-o", "json")
    assert done.status == 1
    assert [each["resource"]["name"] for each in done.json["disagreements"]] == ["slips"]
    assert (
        site.run("compare", "policy.yaml", "--with", "policy.yaml", "-r", "pods.yaml").status == 0
    )


@pytest.mark.parametrize("format", ["table", "json"])
def test_a_scan_that_matched_nothing_says_so(site, format):
    done = site.run("scan", "policy.yaml", "-r", "pods.yaml", "-n", "empty", "-o", format)
    assert "no policy matched any object" in done.stdout + done.stderr


def test_what_is_left_out_is_named_and_leaves_the_run_complete(site):
    site.write("more/off.yaml", require_label("tier", background=False), exception("unknown", "x"))
    site.write("more/kustomization.yaml", "resources: [off.yaml]")
    done = site.run("scan", "policy.yaml", "more", "-r", "pods.yaml", "-o", "json")
    notes = "\n".join(done.json["notes"])
    assert done.json["run"]["status"] == "complete"
    assert "policy require-tier is left out" in notes
    assert "names the policy 'unknown'" in notes
    assert "passed over a kustomization: more/kustomization.yaml" in notes


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        pytest.param(
            "scan missing.yaml -r pods.yaml", "missing.yaml: cannot be read", id="no-policy-file"
        ),
        pytest.param(
            "scan policy.yaml -r missing", "missing: cannot be read", id="no-objects-file"
        ),
        pytest.param("scan policy.yaml -r broken.yaml", "broken.yaml:", id="broken-yaml"),
        pytest.param(
            "scan bad.yaml -r pods.yaml", "spec.validations[0].expression", id="no-compile"
        ),
        pytest.param(
            "scan pods.yaml -r pods.yaml", "no policy was found in pods.yaml", id="swapped"
        ),
        pytest.param("scan -r pods.yaml", "none is stored", id="empty-store"),
        pytest.param("scan policy.yaml", "give either -r PATH or --cluster", id="no-source"),
        pytest.param("scan policy.yaml -r pods.yaml --cluster", "both", id="two-sources"),
        pytest.param("scan policy.yaml --cluster", "kubeconfig", id="no-kubeconfig"),
        pytest.param("health policy.yaml -r pods.yaml", "no healthCheckExprs", id="no-checks"),
        pytest.param("apply 7 --yes", "there is no plan 7", id="no-plan"),
        pytest.param("runs 99999999999999999999", "there is no run", id="huge-id"),
        pytest.param("report", "nothing has been scanned", id="nothing-stored"),
        pytest.param("worker", "BACKSCAN_BROKER_URL: is not set", id="no-broker"),
    ],
)
def test_bad_input_gets_one_clear_message(site, arguments, complaint):
    site.write("broken.yaml", "kind: [Pod")
    site.write("bad.yaml", cel_policy("bad", "1 +"))
    command = [*COMMAND, *arguments.split()]
    if arguments == "worker":
        ended = subprocess.run(
            command, env=os.environ | site.environment, capture_output=True, text=True
        )
        done = ended.returncode, ended.stdout, ended.stderr
    else:
        done = site.run(*arguments.split())
    assert (done[0], done[1], done[2].count("\n")) == (2, "", 1)
    assert complaint in done[2]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("remediation: PLAN", "remediation: Invalid enum value 'PLAN'; use plan or apply"),
        ("shedule: '@daily'", "shedule"),
        ("schedule: hourly", "schedule: 'hourly' is not a schedule"),
        ("clusters: [{name: a}, {name: a}]", "clusters: has 'a' twice"),
        ("clusters: [{kubeconfig: a}]", "clusters[0]"),
        ("- policies", "Expected `object`"),
    ],
)
def test_bad_settings_name_the_file_and_the_field(site, settings, complaint):
    site.environment["BACKSCAN_CONFIG"] = str(site.write("settings.yaml", settings))
    done = site.run("scan", "policy.yaml", "-r", "pods.yaml")
    assert done.status == 2
    assert "settings.yaml" in done.stderr
    assert complaint in done.stderr


def test_relative_paths_in_the_settings_start_at_their_folder(site):
    site.write("etc/rules/team.yaml", require_label())
    site.write("etc/backscan.yaml", "\ufeffpolicies: [rules]\r\nclusters:\r\n")
    site.environment["BACKSCAN_CONFIG"] = "etc/backscan.yaml"
    assert site.run("scan", "-r", "pods.yaml").status == 1


def test_a_terminal_gets_a_progress_bar_and_the_output_stays_clean(site):
    screen, device = pty.openpty()
    command = [*COMMAND, "scan", "policy.yaml", "-r", "pods.yaml", "-o", "json"]
    environment = os.environ | site.environment | {"TERM": "xterm"}
    done = subprocess.run(
        command, cwd=site.folder, env=environment, stdout=subprocess.PIPE, stderr=device
    )
    assert b"Judging pods" in os.read(screen, 65536)
    assert json.loads(done.stdout)["summary"]["fail"] == 1


def test_lint_reports_files_and_fields(site):
    site.write("bad.yaml", cel_policy("bad", "1 +"))
    done = site.run("lint", "bad.yaml", "policy.yaml", "-o", "json")
    (problem,) = done.json["problems"]
    assert done.status == 1
    assert (problem["file"], problem["severity"]) == ("bad.yaml", "error")
    assert site.run("lint", EXAMPLES).stdout == "0 errors, 0 warnings\n"


def test_the_examples_show_findings_and_a_plan(site):
    source = EXAMPLES / "policies", "-r", EXAMPLES / "manifests"
    scanned, planned = site.run("scan", *source), site.run("plan", *source)
    assert (scanned.status, planned.status) == (1, 0)
    assert (
        scanned.stdout.index("(high")
        < scanned.stdout.index("(medium")
        < scanned.stdout.index("(low")
    )
    assert "cost-centre: retail" in planned.stdout
    assert site.column("SELECT count(*) FROM v_changes") == [2]


def test_every_command_has_an_example():
    pending = [typer.main.get_command(app)]
    for command in pending:
        pending += getattr(command, "commands", {}).values()
        assert "Example: " in command.epilog, command.name
    assert len(pending) > 15
