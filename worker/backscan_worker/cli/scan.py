"""`backscan scan`."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from backscan.errors import InputError
from backscan.reports.formats import Format, write_reports
from backscan.results import Report
from backscan.text import counted
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import Gate, leave
from backscan_worker.cli.output import complain, complain_of_remarks

commands = typer.Typer()


@commands.command(epilog="Example: backscan scan policies/ --cluster -n shop -o json")
def scan(
    policies: options.PolicyPaths = None,
    resource: options.Resources = None,
    cluster: options.UseCluster = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    name: options.Name = "",
    exceptions: options.Exceptions = None,
    namespace: options.Namespace = "",
    output: options.ReportFormat = Format.TABLE,
    fail_on: options.FailOn = None,
    all_rules: options.AllRules = False,
    policy: options.ChosenPolicies = None,
    exclude_policy: options.ExcludedPolicies = None,
    set_severity: Annotated[
        list[str] | None,
        typer.Option(metavar="POLICY=SEVERITY", help="Override it, by name or path. Repeatable."),
    ] = None,
    installed: Annotated[
        bool, typer.Option("--installed", help="Use the policies installed in the cluster.")
    ] = False,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier scan's JSON. Only what is new counts."),
    ] = None,
    generate_exceptions: Annotated[
        bool,
        typer.Option(
            "--generate-exceptions", help="Print exceptions for today's failures instead."
        ),
    ] = False,
    expires_in: Annotated[
        int, typer.Option(min=1, max=36_500, help="Days for which generated exceptions hold.")
    ] = 30,
    reason: Annotated[
        str, typer.Option(help="Why generated exceptions are needed.", show_default=False)
    ] = "",
) -> None:
    """Judge objects by policies, store the results and print them."""
    from backscan.compiler.choice import PolicyChoice
    from backscan.reports.baseline import Baseline, count_known, skipping_known
    from backscan_models.tables import Action
    from backscan_tasks.runs.jobs import policy_jobs
    from backscan_tasks.runs.spec import RunSpec
    from backscan_worker.cli.command_run import CommandRun
    from backscan_worker.cli.evidence import list_exceptions, print_exceptions, with_evidence
    from backscan_worker.cli.inputs import open_objects, require_policies

    if reason and not generate_exceptions:
        raise InputError("--reason needs --generate-exceptions")
    known = Baseline(baseline) if baseline else None
    choice = PolicyChoice(policy or (), exclude_policy or (), set_severity or ())
    read_objects = partial(open_objects, resource, cluster, kubeconfig, context, name)
    command = CommandRun(
        read_objects, policies, exceptions, all_rules=all_rules, choice=choice, installed=installed
    )
    selection = command.selection
    require_policies(selection, policies)
    spec = RunSpec(Action.SCAN, namespace)
    jobs = policy_jobs(selection, Action.SCAN, selection.concerned(Action.SCAN), spec)
    heading, found = command.run(spec, jobs)
    list_exceptions(heading, command)
    heading, gate = with_evidence(heading, command, output), Gate(fail_on)
    reports: Iterable[Report] = found.reports
    if known:
        reports = list(known.marked(reports, dict(heading.workloads())))
        note = f"{counted(count_known(reports), 'finding is', 'findings are')} in the baseline"
        heading = replace(heading, notes=(*heading.notes, f"{note}, and not counted as failing"))
    if generate_exceptions:
        print_exceptions(reports, command, heading.time + timedelta(days=expires_in), reason)
    elif known and not (output.is_table or output is Format.JUNIT):
        # These formats are records, and one of them is the next baseline.
        gate.look_at(skipping_known(reports))
        write_reports(output, reports, sys.stdout.buffer, heading)
    else:
        shown = skipping_known(reports) if known else reports
        write_reports(output, gate.watch(shown), sys.stdout.buffer, heading)
    if generate_exceptions or not output.is_table:
        complain_of_remarks(heading)
        if not (found.reports or heading.shortfalls):
            complain("no results: no policy matched any object")
    leave(incomplete=bool(heading.shortfalls), found=gate.has_tripped)
