import json
import os
import pty
import subprocess

import pytest
import yaml

from backscan.reports.formats import Format
from scripts.servers.installation import COMMAND
from tests.support.samples import cel_policy, exception, namespace_object, pod, require_label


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


@pytest.mark.parametrize("format", ["table", "json"])
def test_a_scan_that_matched_nothing_says_so(site, format):
    empty = site.write("empty.yaml", namespace_object("empty"))
    done = site.run(
        "scan", "policy.yaml", "-r", "pods.yaml", "-r", empty, "-n", "empty", "-o", format
    )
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
