"""A folder counts only once it has been left alone, and an older copy never counts."""

import pytest

from backscan_tasks.policy_store import folders
from tests.support.samples import pod, require_label

NAMES = "SELECT name FROM v_policies ORDER BY name"


@pytest.mark.parametrize("accident", [lambda path: path.write_text(""), lambda path: path.unlink()])
def test_a_moment_without_the_policy_ends_nothing(local, monkeypatch, accident):
    local.configure()
    path = local.write("policies/a.yaml", require_label())
    local.run_on([pod()], [])
    before = local.rows("SELECT first_seen, resolution FROM v_findings")
    local.configure(steady_seconds=30)
    accident(path)
    monkeypatch.setattr(folders.time, "sleep", lambda _: local.write(path, require_label()))

    done = local.run_on([pod()], [])

    assert (done.status, "waiting for them to be steady" in done.stderr) == (1, True)
    assert local.rows("SELECT first_seen, resolution FROM v_findings") == before


def test_a_new_folder_is_waited_for(local):
    local.configure(steady_seconds=1)
    local.write("policies/a.yaml", require_label())

    assert local.run_on([pod()], []).status == 1


def test_an_older_copy_of_the_folder_does_not_revert_the_store(local):
    local.configure()
    local.write("policies/a.yaml", require_label())
    local.run("policy", "list")
    local.write("policies/a.yaml", require_label("tier"))
    local.run("policy", "list")

    local.write("lagging/a.yaml", require_label())
    local.configure(policies=["lagging"])
    local.run("policy", "list")
    assert local.column(NAMES) == ["require-tier"]

    local.write("lagging/a.yaml", require_label("zone"))
    local.run("policy", "list")
    assert local.column(NAMES) == ["require-zone"]


def test_a_removed_policys_findings_end_in_a_run_of_their_own(local):
    local.run("policy", "apply", local.write("a.yaml", require_label()))
    local.run_on([pod()], [])
    local.run("policy", "delete", "require-team")

    ended_by = "SELECT r.action FROM v_findings f JOIN v_runs r ON r.id = f.resolved_run"
    assert local.column(ended_by) == ["remove"]
