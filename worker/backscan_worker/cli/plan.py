"""`backscan plan`."""

from functools import partial
from itertools import count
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
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Show and store what mutate rules would change. Nothing is written to a cluster."""
    from backscan_models.tables import Action, ChangeStatus, PlanRow, Run
    from backscan_tasks.commands import show_life
    from backscan_tasks.jobs import policy_jobs
    from backscan_tasks.remediation.planning import idle_notes, make_plan
    from backscan_tasks.scanning.survey import survey
    from backscan_worker.cli import plan_output
    from backscan_worker.cli.command_run import CommandRun
    from backscan_worker.cli.inputs import open_objects, require_policies

    read_objects = partial(open_objects, resource, cluster, kubeconfig, context, name)
    command = CommandRun(read_objects, policies, exceptions)
    objects, selection = command.objects, command.selection
    require_policies(selection, policies)
    selection.notes += idle_notes(selection, retrofit=retrofit)
    run = Run(action=Action.PLAN, namespace=namespace, retrofit=retrofit)
    jobs = policy_jobs(selection, Action.PLAN, selection.concerned(Action.PLAN))
    with command.running(run, jobs) as (scope, progress):
        checked = count(1)

        def advance() -> None:
            progress.show("Checking changes", next(checked), None)
            show_life(scope)

        progress.show("Planning", 0, None)
        survey(scope)
        row = PlanRow(kubeconfig=objects.kubeconfig, context=objects.context)
        planned, changes = make_plan(scope, scope.cluster, row, advance)
    heading = command.heading
    if output is options.Plain.JSON:
        described = {"run": heading.run, "gaps": heading.shortfalls, "notes": heading.notes}
        listed = {
            "changes": [plan_output.change_json(each) for each in changes],
            "results": [each.to_json() for each in planned.results],
        }
        print_json({"plan": row.id} | described | listed)
        complain_of_remarks(heading)
    else:
        out = terminal()
        out.line((f"Plan {row.id} on {objects.source.name}", Style.BOLD))
        plan_output.print_changes(changes)
        out.line()
        plan_output.print_errors(planned.results)
        out.line(plan_output.totals_by_outcome(planned.results))
        out.line(plan_output.totals_by_status(changes))
        if cluster and any(each.status == ChangeStatus.PLANNED for each in changes):
            out.line()
            out.line(f"Nothing has been written. To go ahead: backscan apply {row.id}")
        print_remarks(heading.notes, heading.shortfalls)
    has_errors = any(each.verdict.outcome is Outcome.ERROR for each in planned.results)
    has_refusals = any(each.status == ChangeStatus.REFUSED for each in changes)
    leave(incomplete=bool(heading.shortfalls), found=has_errors or has_refusals)
