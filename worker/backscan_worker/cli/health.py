"""`backscan health`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from backscan.errors import InputError
from backscan.health.status import UNHEALTHY, HealthStatus
from backscan.objects import qualified_name
from backscan.text import counted
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import (
    complain,
    complain_of_remarks,
    print_columns,
    print_json,
    print_remarks,
    terminal,
)

commands = typer.Typer()

_WORST_FIRST = (*UNHEALTHY, HealthStatus.CURRENT)
_HEALTHY_SHOWN = 50


@commands.command(epilog="Example: backscan health checks.yaml --cluster -n shop")
def health(
    checks: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[CHECKS]...", help="Flux health checks. Default: the stored ones."),
    ] = None,
    resource: options.Resources = None,
    cluster: options.UseCluster = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    name: options.Name = "",
    namespace: options.Namespace = "",
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Tell whether objects are well, by Flux's health expressions and kstatus's rules."""
    from backscan_models.tables import Action
    from backscan_tasks.policy_store.selection import stored_selection
    from backscan_tasks.runs.jobs import health_job
    from backscan_tasks.runs.spec import RunSpec
    from backscan_worker.cli.command_run import CommandRun
    from backscan_worker.cli.inputs import open_objects

    read_objects = partial(open_objects, resource, cluster, kubeconfig, context, name)
    command = CommandRun(read_objects, checks, None)
    selection = command.selection
    if checks and not selection.checks:
        places = ", ".join(map(str, checks))
        raise InputError(
            f"no healthCheckExprs were found in {places}", remedy="objects go after -r"
        )
    if checks and cluster:
        # Its statuses replace the stored ones, so no stored check may be left out.
        with command.database.reading() as session:
            stored = stored_selection(session, command.settings, command.objects.source.name)
        selection.fallback_checks, selection.stored = stored.checks, bool(stored.checks)
    selection.health_checks()
    # Without stored checks no schedule maintains the statuses, so they belong to the command.
    selection.stored &= bool(selection.checks)
    spec = RunSpec(Action.HEALTH, namespace, custom_kinds=True)
    heading, outcome = command.run(spec, [health_job(selection)])
    found = outcome.assessments
    found.sort(key=lambda each: (_WORST_FIRST.index(each.status), each.ref[1:]))
    unwell = sum(each.status != HealthStatus.CURRENT for each in found)
    if output is options.Plain.JSON:
        statuses = [
            {"resource": ref.to_json(), "status": status, "message": message}
            for _, ref, status, message in found
        ]
        print_json({"run": heading.run, "gaps": heading.shortfalls, "statuses": statuses})
        complain_of_remarks(heading)
    else:
        rows = [
            (status, ref.kind, qualified_name(ref.namespace, ref.name), message)
            for _, ref, status, message in found[: unwell + _HEALTHY_SHOWN]
        ]
        print_columns(("STATUS", "KIND", "NAME", "MESSAGE"), rows)
        totals = Counter(each.status for each in found)
        parts = "".join(f", {number:,} {status}" for status, number in totals.items())
        terminal().line(f"{counted(len(found), 'object')}{parts}")
        print_remarks(heading.notes, heading.shortfalls)
    if not found:
        complain("no results: there was no object to check")
    leave(incomplete=bool(heading.shortfalls), found=bool(unwell))
