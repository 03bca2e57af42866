"""Runs, their coverage and their differences: as JSON, and as text made from that JSON."""

from collections.abc import Sequence

from backscan.objects import Json, dig, qualified_name
from backscan.reports.wording import rule_id
from backscan.text import counted
from backscan.violations import VIOLATIONS_PROPERTY
from backscan_models.db.connection import Session
from backscan_models.queries.activity import newest_runs
from backscan_models.queries.differences import only_open_after, spread_after
from backscan_models.queries.headings import run_json
from backscan_models.queries.names import chosen_clusters
from backscan_models.queries.problem_details import Problem
from backscan_models.runs import records as runs
from backscan_models.tables import Run, RunStatus
from backscan_tasks.scanning.parts import parts_of
from backscan_worker.cli.output import complain, print_columns, print_remarks, terminal

_RUN_FIELDS = ("id", "cluster", "action", "status", "startedAt", "finishedAt")


def latest_runs(session: Session, clusters: Sequence[str], limit: int) -> Json:
    ids = [each.id for each in chosen_clusters(session, clusters)] if clusters else []
    return {"runs": [run_json(session, run) for run in newest_runs(session, ids, limit)]}


def coverage_of(session: Session, run_id: int) -> Json:
    run = runs.get_run(session, run_id)
    kinds = [
        {
            "resource": str(parts_of(each)[0].type),
            "kind": each.kind,
            "namespace": each.namespace,
            "objects": each.objects,
            "problem": each.problem,
        }
        for each in runs.listings_of(session, run.id)
    ]
    jobs = [
        {
            "policy": qualified_name(job.namespace, job.name),
            "action": job.action,
            "generation": job.generation,
            "status": job.status,
            "reason": job.problem,
        }
        for job in runs.jobs_of(session, run.id)
    ]
    remarks = {
        "gaps": runs.gaps_of(session, run.id),
        "notes": runs.notes_of(session, run.id),
    }
    return {"run": run_json(session, run), "kinds": kinds, "jobs": jobs} | remarks


def difference(session: Session, before: Run, after: Run) -> Json:
    def described(each: Problem) -> Json:
        """With the rest of one of its findings."""
        example = each.parts[0].example.to_json() if each.parts else {}
        return example | each.to_json()

    spread = [
        finding.to_json()
        | problem.to_json()
        | {"message": finding.verdict.message, "reopened": False, "spread": True}
        for problem, finding in spread_after(session, after, before)
    ]
    return {
        "from": run_json(session, before),
        "to": run_json(session, after),
        "new": [described(each) for each in only_open_after(session, after, before)] + spread,
        "fixed": [described(each) for each in only_open_after(session, before, after)],
        "gaps": [
            f"run {run.id} is {run.status}"
            for run in (before, after)
            if run.status != RunStatus.COMPLETE
        ],
    }


def print_runs(document: Json) -> None:
    if not document["runs"]:
        complain("there are no runs yet")
        return
    rows = (
        [(run[name] or "")[:19] if name.endswith("At") else run[name] for name in _RUN_FIELDS]
        for run in document["runs"]
    )
    print_columns(("RUN", "CLUSTER", "ACTION", "STATUS", "STARTED (UTC)", "FINISHED"), rows)


def print_coverage(document: Json) -> None:
    print_runs({"runs": [document["run"]]})
    if kinds := document["kinds"]:
        terminal().line()
        rows = (
            (each["resource"], each["namespace"] or "all", each["problem"] or each["objects"])
            for each in kinds
        )
        print_columns(("KIND", "NAMESPACES", "OBJECTS"), rows)
    if jobs := document["jobs"]:
        terminal().line()
        print_columns(
            ("POLICY", "ACTION", "GENERATION", "STATUS", "REASON"), ([*e.values()] for e in jobs)
        )
    print_remarks(document["notes"], document["gaps"])


def print_difference(document: Json) -> None:
    new, ended = document["new"], document["fixed"]
    changes = [
        ("reopened" if e["reopened"] else "spread" if "spread" in e else "new", e) for e in new
    ]
    changes += [(each["resolution"] or "not yet seen", each) for each in ended]
    rows = [
        (
            change,
            each["severity"],
            rule_id(each["policy"], each["rule"]),
            each["workload"]["kind"],
            qualified_name(each["workload"]["namespace"], each["workload"]["name"]),
            _violations(each) if change == "spread" else each["message"],
        )
        for change, each in changes
    ]
    if rows:
        print_columns(("CHANGE", "SEVERITY", "RULE", "KIND", "NAME", "MESSAGE"), rows)
    reopened = sum(each["reopened"] for each in new)
    counts = [
        counted(len(new) - reopened, "new problem"),
        *[f"{reopened:,} reopened"] * bool(reopened),
    ]
    terminal().line(f"{', '.join(counts)}, {len(ended):,} ended")
    print_remarks((), document["gaps"])


def _violations(problem: Json) -> str:
    """A rule's message may name only the first."""
    listed = dig(problem, "properties", VIOLATIONS_PROPERTY)
    return f"now at {listed}" if listed else str(problem["message"])
