"""`backscan scan` and `backscan compare`."""

import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated

import typer

from backscan.reports.formats import Format, write_reports
from backscan_worker.cli import options
from backscan_worker.cli.output import Gate, complain, complain_of_remarks, leave, progress_bar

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
    from backscan_models.tables import Action, Run
    from backscan_tasks.commands import command_run, scan_here
    from backscan_tasks.opening import policy_jobs
    from backscan_worker.cli.headings import heading_of
    from backscan_worker.cli.inputs import open_objects, require_policies, select_policies
    from backscan_worker.settings import load_deployment, open_database

    database, deployment = open_database(), load_deployment()
    objects = open_objects(resource, cluster, kubeconfig, context, name)
    selection = select_policies(database, deployment, objects, policies, exceptions)
    require_policies(selection, policies)
    run = Run(action=Action.SCAN, namespace=namespace)
    jobs = policy_jobs(selection, Action.SCAN, selection.concerned(Action.SCAN))
    with (
        progress_bar() as progress,
        command_run(database, deployment, objects.source, run, selection, jobs) as scope,
    ):
        reports = scan_here(scope, progress, is_live=cluster).reports
    with database.reading() as session:
        heading = replace(heading_of(session, scope.run), origin=objects.origin)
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
        if not reports:
            complain("no results: no policy matched any object")
    leave(incomplete=bool(heading.shortfalls), found=gate.has_tripped)


@commands.command(epilog="Example: backscan compare classic/ --with cel/ --cluster")
def compare(
    old: Annotated[list[Path], typer.Argument(metavar="OLD...", help="The policies in use.")],
    new: Annotated[list[Path], typer.Option("--with", help="Their successors. Repeatable.")],
    resource: options.Resources = None,
    cluster: options.UseCluster = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    exceptions: options.Exceptions = None,
    namespace: options.Namespace = "",
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Show the objects on which two sets of policies disagree. Nothing is stored."""
    from backscan.lookups.lookups import Lookups
    from backscan.reports import comparison, comparison_writers
    from backscan.scanning.direct import scan_directly
    from backscan_worker.cli.inputs import open_objects, read_selection, require_policies
    from backscan_worker.settings import load_deployment

    deployment = load_deployment()
    source = open_objects(resource, cluster, kubeconfig, context).source.connect()
    sides, names, lookups = [], [], []
    for paths in (old, new):
        selection = read_selection([*paths, *(exceptions or ())], deployment)
        require_policies(selection, paths)
        compiled, hosts = selection.compiled, deployment.allowed_hosts
        lookups.append(Lookups(source, global_entries=compiled.global_entries, allowed_hosts=hosts))
        sides.append(scan_directly(list(compiled.policies.values()), lookups[-1], namespace))
        names.append([key.qualified_name for key in selection.keys])
    found = comparison.compare(*sides, old_policies=names[0], new_policies=names[1])
    gaps = tuple(sorted(lookups[0].gaps | lookups[1].gaps))
    if output is options.Plain.JSON:
        comparison_writers.write_comparison_json(found, sys.stdout.buffer, gaps)
    else:
        comparison_writers.write_comparison_table(found, sys.stdout.buffer, gaps)
    leave(incomplete=bool(gaps), found=bool(found.disagreements))
