"""`backscan request`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from backscan.reports.formats import Format, write_reports
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import Gate, leave
from backscan_worker.cli.output import complain, complain_of_remarks, print_json, terminal

commands = typer.Typer()


class Asked(StrEnum):
    SCAN = "scan"
    MUTATE_EXISTING = "mutate-existing"
    APPLY = "apply"
    UNDO = "undo"


@commands.command(epilog="Example: backscan request scan --cluster prod --wait")
def request(
    action: Annotated[Asked, typer.Argument(help="What workers are to do.")] = Asked.SCAN,
    cluster: Annotated[
        str, typer.Option(help="A configured cluster. Default: all.", show_default=False)
    ] = "",
    policy: Annotated[
        list[str] | None, typer.Option(help="A stored policy. Repeatable. Default: all.")
    ] = None,
    namespace: options.Namespace = "",
    plan: Annotated[
        int,
        typer.Option(min=0, max=2**63 - 1, help="The plan to apply or undo.", show_default=False),
    ] = 0,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait for the runs, and print their results.")
    ] = False,
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait at most.")] = 3600,
    output: options.ReportFormat = Format.TABLE,
    fail_on: options.FailOn = None,
) -> None:
    """Ask workers for a run. The request is kept in the database, so it cannot be lost."""
    from backscan.reports.heading import Heading
    from backscan_models.queries.placements import with_placements
    from backscan_models.tables import RunStatus, now
    from backscan_tasks.client import request as record
    from backscan_tasks.environment import open_database

    recorded = record(
        action, cluster=cluster, policies=policy or (), namespace=namespace, plan=plan
    )
    if not wait:
        if output is Format.JSON:
            print_json({"request": recorded.id})
        else:
            terminal().line(
                f"Request {recorded.id} is recorded; `backscan runs` will show its runs."
            )
        leave()
    try:
        ended = recorded.wait(timeout)
    except TimeoutError as error:
        complain(f"{error}. It still stands; `backscan doctor` tells whether a worker is running")
        leave(incomplete=True)
    is_complete = all(each["status"] == RunStatus.COMPLETE for each in ended)
    together = {
        "id": ended[-1]["id"],
        "status": str(RunStatus.COMPLETE if is_complete else RunStatus.PARTIAL),
        "cluster": ", ".join(each["cluster"] for each in ended),
    }
    gaps = [
        gap if len(ended) == 1 else f"{e['cluster']}: {gap}" for e in ended for gap in e.pop("gaps")
    ]
    heading, gate = (
        Heading(ended[0] if len(ended) == 1 else together, now(), tuple(gaps)),
        Gate(fail_on),
    )
    if output.is_table:
        heading = with_placements(open_database(), heading, {each["cluster"] for each in ended})
    write_reports(output, gate.watch(recorded.reports()), sys.stdout.buffer, heading)
    if not output.is_table:
        complain_of_remarks(heading)
    leave(incomplete=not is_complete, found=gate.has_tripped)
