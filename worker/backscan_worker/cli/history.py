"""`backscan runs`, `report` and `diff`: questions that the database answers."""

import sys
from dataclasses import replace
from datetime import UTC, datetime, time
from itertools import chain
from typing import Annotated

import typer

from backscan.errors import InputError
from backscan.reports.formats import Format, write_reports
from backscan.results import FINDING_OUTCOMES, Outcome
from backscan_worker.cli import options
from backscan_worker.cli.exit_status import Gate, leave
from backscan_worker.cli.output import complain_of_remarks, print_json

commands = typer.Typer()

Clusters = Annotated[
    list[str] | None, typer.Option("--cluster", help="Only this cluster. Repeatable.")
]


@commands.command(epilog="Example: backscan runs 12")
def runs(
    run: Annotated[int | None, typer.Argument(help="Show this run's coverage.")] = None,
    cluster: Clusters = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many to list.")] = 20,
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """List the latest runs, or show what one of them covered."""
    from backscan_tasks.environment import open_database
    from backscan_tasks.runs.lifecycle import fail_abandoned_commands
    from backscan_worker.cli import run_output

    database = open_database()
    fail_abandoned_commands(database)
    with database.reading() as session:
        if run is None:
            document = run_output.latest_runs(session, cluster or (), limit)
        else:
            document = run_output.coverage_of(session, run)
    if output is options.Plain.JSON:
        print_json(document)
    else:
        (run_output.print_runs if run is None else run_output.print_coverage)(document)


@commands.command(epilog="Example: backscan report --cluster prod --result fail -o csv")
def report(
    cluster: Clusters = None,
    namespace: Annotated[
        list[str] | None, typer.Option("--namespace", "-n", help="Only this one. Repeatable.")
    ] = None,
    policy: Annotated[list[str] | None, typer.Option(help="Only this one. Repeatable.")] = None,
    severity: Annotated[
        list[options.Severity] | None, typer.Option(help="Only this one. Repeatable.")
    ] = None,
    result: Annotated[list[Outcome] | None, typer.Option(help="Only this one. Repeatable.")] = None,
    owner: Annotated[
        list[str] | None, typer.Option(help="Only this one's, by `owner_label`. Repeatable.")
    ] = None,
    as_of: Annotated[
        str | None,
        typer.Option(
            metavar="DATE", help="The findings at the end of that day (UTC), or at a time."
        ),
    ] = None,
    output: options.ReportFormat = Format.TABLE,
    fail_on: options.FailOn = None,
) -> None:
    """Print the current results from the database, without scanning."""
    from backscan_models.queries.current_results import ResultFilter, stored_reports
    from backscan_models.queries.evidence import first_sightings, with_scan_times
    from backscan_models.queries.headings import current_heading
    from backscan_models.queries.names import (
        chosen_clusters,
        knows_namespace,
        knows_owner,
        knows_policy,
    )
    from backscan_models.queries.past_findings import past_heading, past_reports
    from backscan_models.queries.placements import with_placements
    from backscan_tasks.environment import load_settings, open_database

    moment = None if as_of is None else _moment(as_of)
    if moment and not FINDING_OUTCOMES.issuperset(result or ()):
        raise InputError("passes and skips have no history", remedy="drop --as-of or --result")
    wanted = ResultFilter(
        namespace or (), policy or (), severity or (), result or (), owners=owner or ()
    )
    gate = Gate(fail_on)
    database = open_database()
    with database.reading() as session:
        clusters = chosen_clusters(session, cluster or ())
        ids = [each.id for each in clusters]
        unknown = [
            f"namespace {e!r}" for e in namespace or () if not knows_namespace(session, ids, e)
        ]
        unknown += [f"policy {e!r}" for e in policy or () if not knows_policy(session, e)]
        unknown += [f"owner {e!r}" for e in owner or () if not knows_owner(session, e)]
        if unknown:
            raise InputError(
                f"nothing is stored about {', '.join(unknown)}", remedy="check the spelling"
            )
        if moment:
            heading = past_heading(session, clusters, moment, load_settings().keep_findings_days)
        else:
            heading = with_scan_times(session, current_heading(session, clusters), clusters)
        if output is Format.CSV:
            first_seen = first_sightings(session, clusters, moment or datetime.now(UTC))
            heading = replace(heading, first_seen=first_seen)
        if output.is_table:
            heading = with_placements(database, heading, [each.name for each in clusters])
        reports = chain.from_iterable(
            past_reports(session, each, moment, wanted, name_cluster=len(clusters) > 1)
            if moment
            else stored_reports(session, each, wanted, name_cluster=len(clusters) > 1)
            for each in clusters
        )
        write_reports(output, gate.watch(reports), sys.stdout.buffer, heading)
    if not output.is_table:
        complain_of_remarks(heading)
    leave(incomplete=bool(heading.shortfalls), found=gate.has_tripped)


def _moment(text: str) -> datetime:
    try:
        is_day = len(text) <= len("2030-01-31")
        given = datetime.fromisoformat(text)
        start = given.replace(tzinfo=given.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        remedy = "write it like 2030-01-31, or 2030-01-31T12:00:00Z"
        raise InputError(f"--as-of cannot be {text!r}", remedy=remedy) from None
    if start > (present := datetime.now(UTC)):
        raise InputError(f"--as-of {text} is in the future")
    return min(datetime.combine(start, time.max, UTC), present) if is_day else start


@commands.command(epilog="Example: backscan diff 11 12")
def diff(
    old: Annotated[int, typer.Argument(metavar="RUN", help="The run to start from.")],
    new: Annotated[int, typer.Argument(metavar="RUN", help="A run on the same cluster.")],
    output: options.PlainFormat = options.Plain.TABLE,
) -> None:
    """Show which problems are new, and which have ended, between two runs."""
    from backscan_models.runs import records as stored_runs
    from backscan_tasks.environment import open_database
    from backscan_worker.cli import run_output

    with open_database().reading() as session:
        before, after = stored_runs.get_run(session, old), stored_runs.get_run(session, new)
        if before.cluster_id != after.cluster_id:
            raise InputError(
                f"runs {old} and {new} are recorded under different names",
                remedy="scan both with the same --name",
            )
        document = run_output.difference(session, before, after)
    if output is options.Plain.JSON:
        print_json(document)
    else:
        run_output.print_difference(document)
    leave(incomplete=bool(document["gaps"]), found=bool(document["new"]))
