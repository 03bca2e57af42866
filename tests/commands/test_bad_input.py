"""A mistake gets exit status 2, and a message that says where it is."""

import os
import subprocess

import pytest

from scripts.servers.installation import COMMAND
from tests.support.samples import cel_policy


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
    ],
)
def test_bad_input_gets_one_clear_message(site, arguments, complaint):
    site.write("broken.yaml", "kind: [Pod")
    site.write("bad.yaml", cel_policy("bad", "1 +"))
    done = site.run(*arguments.split())
    assert (done.status, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert complaint in done.stderr


def test_a_worker_without_a_broker_gets_one_clear_message(local):
    environment = os.environ | local.environment
    done = subprocess.run([*COMMAND, "worker"], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "BACKSCAN_BROKER_URL: is not set" in done.stderr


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


@pytest.mark.parametrize("command", ["scan", "plan", "health"])
def test_settings_are_checked_before_any_object_is_read(local, command):
    local.environment["BACKSCAN_CONFIG"] = str(local.write("settings.yaml", "shedule: '@daily'"))
    done = local.run(command, "-r", local.folder / "missing.yaml")
    assert done.status == 2
    assert "shedule" in done.stderr
