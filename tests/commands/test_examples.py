"""The examples folder, and the examples in the help."""

import typer

from backscan_worker.cli import app
from scripts.servers.paths import EXAMPLES
from tests.support.generating import generating
from tests.support.samples import config_map, namespace_object


def test_the_examples_have_no_lint(local):
    assert local.run("lint", EXAMPLES).stdout == "0 errors, 0 warnings\n"


def test_the_examples_show_findings_and_a_plan(local):
    source = EXAMPLES / "policies", "-r", EXAMPLES / "manifests"
    scanned, planned = local.run("scan", *source), local.run("plan", *source)
    assert (scanned.status, planned.status) == (1, 0)
    assert (
        scanned.stdout.index("  high ")
        < scanned.stdout.index("  medium ")
        < scanned.stdout.index("  low ")
    )
    assert "cost-centre: retail" in planned.stdout
    assert local.column("SELECT count(*) FROM v_changes") == [2]


def test_the_examples_of_generation_and_cleanup(local):
    folder = EXAMPLES / "generation"
    planned = local.run("plan", folder / "policies", "-r", folder / "objects.yaml")
    rows = local.rows("SELECT action, kind FROM v_changes ORDER BY kind")
    assert rows == [("delete", "Job"), ("create", "NetworkPolicy"), ("create", "Secret")]
    assert (planned.status, "create Secret shop/pull-secret" in planned.stdout) == (0, True)


def test_a_finding_that_no_change_will_end_is_not_counted_as_waiting(on_each_database):
    teams = [namespace_object(name) for name in ("shop", "bank")]
    on_each_database.run_on([*teams, config_map("made")], [generating({})], command="plan")
    tallies = dict(on_each_database.rows("SELECT result, count FROM v_tallies"))
    assert (tallies["fail"], tallies["waiting"]) == (1, 1)
    states = on_each_database.column("SELECT state FROM v_problems ORDER BY state")
    assert states == ["open", "waiting"]


def test_every_command_has_an_example():
    pending = [typer.main.get_command(app)]
    for command in pending:
        pending += getattr(command, "commands", {}).values()
        assert "Example: " in command.epilog, command.name
    assert len(pending) > 15
