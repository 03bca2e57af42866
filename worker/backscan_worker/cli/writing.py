"""`backscan apply` and `undo`: the commands that write to a cluster."""

from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from backscan.errors import ClusterUnavailableError
from backscan.reports.terminal import Style
from backscan.text import counted
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.output import (
    complain,
    confirm,
    print_json,
    terminal,
)
from backscan_worker.cli.progress import progress_bar

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from backscan_models.tables import ChangeRow
    from backscan_tasks.scope import RunScope

commands = typer.Typer()

PlanId = Annotated[int, typer.Argument(metavar="PLAN", help="The id that `backscan plan` printed.")]


@commands.command(epilog="Example: backscan apply 12 --canary 2 --max-changes 50")
def apply(
    plan: PlanId,
    yes: options.Yes = False,
    max_changes: Annotated[
        int | None, typer.Option(min=0, help="Refuse the whole plan if it has more changes.")
    ] = None,
    canary: Annotated[
        int,
        typer.Option(min=0, help="Patch this many first, and undo them unless they turn Current."),
    ] = 0,
    canary_timeout: Annotated[
        float | None, typer.Option(min=0, help="Seconds to wait for them. Default: 300.")
    ] = None,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Write a plan's changes to the cluster that it was made on. Safe to repeat."""
    from backscan_models.tables import ChangeStatus
    from backscan_tasks.policies.folders import sync_folders
    from backscan_tasks.remediation.applying import Application, ApplyOptions

    scope = _scope_of(plan, kubeconfig, context)
    seconds = scope.deployment.canary_timeout_seconds if canary_timeout is None else canary_timeout
    application = Application(scope, ApplyOptions(max_changes, canary, seconds))
    if canary:
        complain(*sync_folders(scope.database, scope.deployment))
    _confirm("Apply", application.writable, scope, yes=yes, output=output)
    settled = (ChangeStatus.APPLIED, ChangeStatus.UNCHANGED)
    went_wrong = _carry_out(application.run, application.changes, len(application.writable), output)
    leave(found=went_wrong or any(each.status not in settled for each in application.changes))


@commands.command(epilog="Example: backscan undo 12")
def undo(
    plan: PlanId,
    yes: options.Yes = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = "",
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Take back the fields that a plan changed, and keep everyone else's edits."""
    from backscan_tasks.remediation.undoing import Reversal

    scope = _scope_of(plan, kubeconfig, context)
    reversal = Reversal(scope)
    _confirm("Undo", reversal.changes, scope, yes=yes, output=output)
    leave(found=_carry_out(reversal.run, reversal.changes, len(reversal.changes), output))


def _scope_of(plan_id: int, kubeconfig: Path | None, context: str) -> "RunScope":
    from backscan.cluster.live.cluster import LiveCluster
    from backscan.cluster.live.kubeconfig import IN_CLUSTER
    from backscan_models.plans import get_plan
    from backscan_tasks.remediation.safeguards import check_applicable
    from backscan_tasks.scope import RunScope
    from backscan_worker.settings import load_deployment, open_database

    database = open_database()
    with database.reading() as session:
        row = get_plan(session, plan_id)
    check_applicable(row)
    if not kubeconfig:
        kubeconfig = Path(row.kubeconfig) if row.kubeconfig else None
        context = context or ("" if row.context == IN_CLUSTER else row.context)

    def connect() -> LiveCluster:
        return LiveCluster(kubeconfig, context)

    deployment = load_deployment()
    is_configured = not (kubeconfig or context or row.context) and deployment.clusters
    return RunScope(database, deployment, plan_id, None if is_configured else connect)


def _confirm(
    verb: str,
    changes: "Sequence[ChangeRow]",
    scope: "RunScope",
    *,
    yes: bool,
    output: options.Plain,
) -> None:
    from backscan_worker.cli.plan_output import print_changes

    if yes or not changes:
        return
    if output is options.Plain.TABLE:
        terminal().line((f"To {verb.lower()}, from plan {scope.run.id}:", Style.BOLD))
        print_changes(changes)
        terminal().line()
    confirm(f"{verb} {counted(len(changes), 'change')} on {scope.cluster_row.name!r}?")


def _carry_out(
    run: "Callable[[Callable[[ChangeRow], None]], list[str]]",
    changes: "Sequence[ChangeRow]",
    total: int,
    output: options.Plain,
) -> bool:
    """Whether something went wrong."""
    from backscan_worker.cli.plan_output import change_json, print_outcomes

    done, outage = count(1), ""
    try:
        with progress_bar() as progress:
            problems = run(lambda _change: progress.show("Writing", next(done), total))
    except ClusterUnavailableError as error:
        problems = [outage := f"{error}; run the same command again to go on"]
    if output is options.Plain.JSON:
        print_json({"changes": [change_json(each) for each in changes], "problems": problems})
    else:
        print_outcomes(changes)
    complain(*problems)
    if outage:
        leave(incomplete=True)
    return bool(problems)
