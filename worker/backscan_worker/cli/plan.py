"""`backscan plan`."""

from functools import partial
from typing import Annotated

import typer

from backscan.reports.terminal import Style
from backscan.results import Outcome
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import (
    complain_of_remarks,
    print_json,
    print_remarks,
    terminal,
)

commands = typer.Typer()


@commands.command(epilog="Example: backscan plan policies/ --cluster --retrofit")
def plan(
    policies: options.PolicyPaths = None,
    resource: options.Resources = None,
    cluster: options.UseCluster = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    name: options.Name = "",
    exceptions: options.Exceptions = None,
    namespace: options.Namespace = "",
    retrofit: Annotated[
        bool, typer.Option("--retrofit", help="Also run admission-time mutate rules.")
    ] = False,
    ttl: Annotated[
        bool, typer.Option("--ttl", help="Also delete objects whose ttl label has expired.")
    ] = False,
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Show and store what mutate, generate and cleanup rules would do. No cluster is written."""
    from backscan_models.tables import Action, ChangeStatus
    from backscan_tasks.runs.jobs import policy_jobs
    from backscan_tasks.runs.spec import RunSpec
    from backscan_worker.cli import plan_output
    from backscan_worker.cli.command_run import CommandRun
    from backscan_worker.cli.inputs import open_objects, require_policies

    read_objects = partial(open_objects, resource, cluster, kubeconfig, context, name)
    command = CommandRun(read_objects, policies, exceptions)
    if ttl:
        command.selection.add_ttl_policy(command.settings)
    objects, selection = command.objects, command.selection
    require_policies(selection, policies)
    spec = RunSpec(
        Action.PLAN,
        namespace,
        retrofit=retrofit,
        kubeconfig=objects.kubeconfig,
        context=objects.context,
    )
    heading, found = command.run(
        spec, policy_jobs(selection, Action.PLAN, selection.concerned(Action.PLAN), spec)
    )
    planned, changes, plan_id = found.plan, found.changes, heading.run["plan"]
    if output is options.Plain.JSON:
        described = {"run": heading.run, "gaps": heading.shortfalls, "notes": heading.notes}
        listed = {
            "changes": [plan_output.change_json(each) for each in changes],
            "results": [each.to_json() for each in planned.results],
        }
        print_json({"plan": plan_id} | described | listed)
        complain_of_remarks(heading)
    else:
        out = terminal()
        out.line((f"Plan {plan_id} on {objects.source.name}", Style.BOLD))
        plan_output.print_changes(changes)
        out.line()
        plan_output.print_findings(planned.results)
        out.line(plan_output.totals_by_outcome(planned.results))
        out.line(plan_output.totals_by_status(changes))
        waiting = [each for each in changes if each.status == ChangeStatus.PLANNED]
        if cluster and waiting:
            out.line()
            out.line(f"Nothing has been written. To go ahead: backscan apply {plan_id}")
            if holds := sorted({hold for each in waiting for hold in each.holds}):
                out.line(f"Held changes also need: {' '.join(f'--allow {e}' for e in holds)}")
        print_remarks(heading.notes, heading.shortfalls)
    has_errors = any(each.verdict.outcome is Outcome.ERROR for each in planned.results)
    has_refusals = any(each.status == ChangeStatus.REFUSED for each in changes)
    leave(incomplete=bool(heading.shortfalls), found=has_errors or has_refusals)
