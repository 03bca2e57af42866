"""Gives a scan's heading what only some formats need."""

from dataclasses import replace

from backscan.reports.formats import Format
from backscan.reports.heading import Heading
from backscan_models.queries.evidence import failing_workloads
from backscan_models.runs.records import get_run
from backscan_worker.cli.command_run import CommandRun


def with_evidence(
    heading: Heading, command: CommandRun, output: Format, *, needs_workloads: bool
) -> Heading:
    objects = command.objects
    if output is Format.SARIF and not objects.source.is_live:
        from backscan.reports.places import FindingPlaces

        policies, catalog = command.selection.compiled.policies, objects.source.connect().catalog()
        places = FindingPlaces(policies.values(), objects.manifest, catalog.for_kind)
        heading = replace(heading, places=places)
    if output is Format.JSON or needs_workloads:
        with command.database.reading() as session:
            run = get_run(session, heading.run["id"])
            workloads = failing_workloads(session, run.cluster_id, run.namespace)
        heading = replace(heading, workloads=workloads)
    return heading
