"""`backscan apply` and `undo`: the commands that write to a cluster."""

from typing import Annotated

import typer

from backscan.changes.holds import Hold
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave

commands = typer.Typer()

PlanId = Annotated[int, typer.Argument(metavar="PLAN", help="The id that `backscan plan` printed.")]


@commands.command(epilog="Example: backscan apply 12 --canary 2 --max-changes 50")
def apply(
    plan: PlanId,
    yes: options.Yes = False,
    allow: Annotated[
        list[Hold] | None, typer.Option(help="Also write changes with this hold. Repeatable.")
    ] = None,
    max_changes: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="Refuse a plan with more changes. With --yes, max_changes is the default.",
        ),
    ] = None,
    canary: Annotated[
        int,
        typer.Option(min=0, help="Write this many first, and undo them unless they turn Current."),
    ] = 0,
    canary_timeout: Annotated[
        float | None, typer.Option(min=0, help="Seconds to wait for them. Default: 300.")
    ] = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Write a plan's changes to the cluster that it was made on. Safe to repeat."""
    from backscan_models.tables import Action, ChangeStatus
    from backscan_tasks.runs.spec import Approval
    from backscan_worker.cli.plan_command import PlanCommand

    command = PlanCommand(plan, kubeconfig, context, output)
    settings = command.settings()
    approval = Approval(
        settings.max_changes if max_changes is None and yes else max_changes,
        canary,
        settings.canary_timeout_seconds if canary_timeout is None else canary_timeout,
        frozenset(allow or ()),
    )
    if canary:
        command.read_policy_folders()
    if not yes:
        command.confirm_apply(approval)
    went_wrong, changes = command.run(Action.APPLY, approval)
    settled = (ChangeStatus.APPLIED, ChangeStatus.UNCHANGED)
    leave(found=went_wrong or any(each.status not in settled for each in changes))


@commands.command(epilog="Example: backscan undo 12")
def undo(
    plan: PlanId,
    yes: options.Yes = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Take back what a plan changed, created or deleted, and keep everyone else's edits."""
    from backscan_models.tables import Action
    from backscan_tasks.runs.spec import Approval
    from backscan_worker.cli.plan_command import PlanCommand

    command = PlanCommand(plan, kubeconfig, context, output)
    if not yes:
        command.confirm_undo()
    leave(found=command.run(Action.UNDO, Approval())[0])
