"""`backscan scan`."""

import sys
from datetime import timedelta
from functools import partial
from typing import Annotated

import typer

from backscan.reports.formats import Format, write_reports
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
    generate_exceptions: Annotated[
        bool,
        typer.Option(
            "--generate-exceptions", help="Print exceptions for today's failures instead."
        ),
    ] = False,
    expires_in: Annotated[
        int, typer.Option(min=1, max=36_500, help="Days for which generated exceptions hold.")
    ] = 30,
) -> None:
    """Judge objects by policies, store the results and print them."""
    from backscan_models.tables import Action
    from backscan_tasks.runs.jobs import policy_jobs
    from backscan_tasks.runs.spec import RunSpec
    from backscan_worker.cli.command_run import CommandRun
    from backscan_worker.cli.inputs import open_objects, require_policies

    read_objects = partial(open_objects, resource, cluster, kubeconfig, context, name)
    command = CommandRun(read_objects, policies, exceptions, all_rules=all_rules)
    selection = command.selection
    require_policies(selection, policies)
    spec = RunSpec(Action.SCAN, namespace)
    jobs = policy_jobs(selection, Action.SCAN, selection.concerned(Action.SCAN), spec)
    heading, found = command.run(spec, jobs)
    reports = found.reports
    gate = Gate(fail_on)
    if generate_exceptions:
        from backscan.files.yaml_text import dump_yaml
        from backscan.reports.exceptions import exceptions_for

        expires = heading.time + timedelta(days=expires_in)
        for each in exceptions_for(reports, selection.compiled.policies.values(), expires):
            sys.stdout.buffer.write(f"---\n{dump_yaml(each)}".encode())
    else:
        write_reports(output, gate.watch(reports), sys.stdout.buffer, heading)
    if generate_exceptions or output is not Format.TABLE:
        complain_of_remarks(heading)
        if not (reports or heading.shortfalls):
            complain("no results: no policy matched any object")
    leave(incomplete=bool(heading.shortfalls), found=gate.has_tripped)
