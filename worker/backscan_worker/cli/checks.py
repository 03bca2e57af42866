"""`backscan health` and `backscan lint`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from backscan.errors import InputError
from backscan.objects import qualified_name
from backscan.reports.terminal import Style, one_line
from backscan.text import counted
from backscan_worker.cli import options
from backscan_worker.cli.output import (
    complain,
    complain_of_remarks,
    leave,
    print_columns,
    print_json,
    print_remarks,
    progress_bar,
    terminal,
)

commands = typer.Typer()

_WORST_FIRST = ("Failed", "Unknown", "Terminating", "InProgress", "Current")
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
    from backscan.health.checks import HealthChecks
    from backscan_models.tables import Action, Run
    from backscan_tasks.commands import command_run, scan_here
    from backscan_tasks.opening import health_job
    from backscan_worker.cli.headings import heading_of
    from backscan_worker.cli.inputs import open_objects, select_policies
    from backscan_worker.settings import load_deployment, open_database

    database, deployment = open_database(), load_deployment()
    objects = open_objects(resource, cluster, kubeconfig, context, name)
    selection = select_policies(database, deployment, objects, checks)
    if checks and not selection.checks:
        places = ", ".join(map(str, checks))
        raise InputError(
            f"no healthCheckExprs were found in {places}", remedy="objects go after -r"
        )
    HealthChecks.compile(selection.checks)
    # Without stored checks no schedule maintains the statuses, so they belong to the command.
    selection.stored &= bool(selection.checks)
    run, jobs = Run(action=Action.HEALTH, namespace=namespace), [health_job(selection)]
    with (
        progress_bar() as progress,
        command_run(database, deployment, objects.source, run, selection, jobs) as scope,
    ):
        found = scan_here(scope, progress, is_live=cluster).assessments
    with database.reading() as session:
        heading = heading_of(session, scope.run)
    found.sort(key=lambda each: (_WORST_FIRST.index(each.status), each.ref[1:]))
    unwell = sum(each.status != "Current" for each in found)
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


@commands.command(epilog="Example: backscan lint policies/ network-policies/")
def lint(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and folders.")],
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Check policies, exceptions, health checks and NetworkPolicies without running them."""
    from backscan.lint import lint as find_problems

    problems = find_problems(paths)
    errors = sum(each.severity == "error" for each in problems)
    if output is options.Plain.JSON:
        print_json({"problems": [each.to_json() for each in problems]})
    else:
        out = terminal()
        for each in problems:
            place = f"{each.file}:{each.line}" if each.line else each.file
            severity = (
                f"{each.severity}: ",
                Style.RED if each.severity == "error" else Style.YELLOW,
            )
            field = f"{each.field}: " if each.field else ""
            out.line((f"{place}: ", Style.BOLD), severity, field, one_line(each.message))
        out.line(f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'warning')}")
    leave(found=bool(errors))
