"""What a scan gives besides its results: places, times, workloads and exceptions."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial

from backscan.objects import Ref
from backscan.problems import Workload
from backscan.reports.formats import Format
from backscan.reports.heading import Heading
from backscan.results import FINDING_OUTCOMES, Report
from backscan.text import storable
from backscan_models.db.connection import Database
from backscan_models.queries.evidence import failing_workloads, first_sightings
from backscan_models.queries.names import chosen_clusters
from backscan_models.queries.placements import with_placements
from backscan_models.runs.records import get_run
from backscan_models.tables import now
from backscan_tasks.policy_store.exception_rows import list_given
from backscan_worker.cli.command_run import CommandRun


def with_evidence(heading: Heading, command: CommandRun, output: Format) -> Heading:
    database, cluster = command.database, heading.run["cluster"]
    heading = replace(heading, workloads=partial(_workloads, database, heading.run["id"]))
    if output.is_table:
        return with_placements(database, heading, [cluster])
    if output is Format.SARIF and (files := command.objects.files):
        from backscan.reports.places import FindingPlaces

        policies = command.selection.compiled.policies.values()
        return replace(heading, places=FindingPlaces(policies, files))
    if output is Format.CSV:
        with database.reading() as session:
            first_seen = first_sightings(session, chosen_clusters(session, [cluster]), now())
        return replace(heading, first_seen=first_seen)
    return heading


def _workloads(database: Database, run_id: int) -> Iterator[tuple[Ref, Workload]]:
    with database.reading() as session:
        run = get_run(session, run_id)
        yield from failing_workloads(session, run.cluster_id, run.namespace)


def list_exceptions(heading: Heading, command: CommandRun) -> None:
    if not command.selection.stored:
        with command.database.writing() as session:
            list_given(session, get_run(session, heading.run["id"]), command.selection.compiled)


def print_exceptions(
    reports: Iterable[Report], command: CommandRun, expires: datetime, reason: str
) -> None:
    from backscan.files.yaml_text import dump_yaml
    from backscan.reports.exceptions import exceptions_for
    from backscan.reports.workload_members import controlled_objects

    failing = {
        report.resource
        for report in reports
        if any(verdict.outcome in FINDING_OUTCOMES for _, verdict in report.judgements)
    }
    controlled = controlled_objects(command.objects.source.connect(), failing)
    policies = command.selection.compiled.policies.values()
    for each in exceptions_for(reports, policies, expires, controlled, storable(reason)):
        sys.stdout.buffer.write(f"---\n{dump_yaml(each)}".encode())
