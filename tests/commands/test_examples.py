"""The examples folder, and the examples in the help."""

import typer

from backscan_worker.cli import app
from scripts.servers.paths import EXAMPLES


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


def test_every_command_has_an_example():
    pending = [typer.main.get_command(app)]
    for command in pending:
        pending += getattr(command, "commands", {}).values()
        assert "Example: " in command.epilog, command.name
    assert len(pending) > 15
