"""The pages about what backscan has done."""

from backscan_models.queries import activity
from backscan_models.queries.trends import open_problems_at, totals_of
from backscan_models.runs import records as runs
from backscan_models.runs.plans import find_plan
from backscan_models.tables import Action, RunStatus
from backscan_worker.dashboard import parameters
from backscan_worker.dashboard.visit import Context, Visit, missing


def runs_page(visit: Visit, asked: parameters.RunsParameters) -> Context:
    page = activity.latest_runs(
        visit.session,
        visit.ids(asked.cluster),
        asked.page,
        status=asked.status,
        action=asked.action,
    )
    ended = [row for row in page.rows if row.finished_at and row.status != RunStatus.FAILED]
    problems: dict[int, int] = {}
    for cluster_id in {row.cluster_id for row in ended}:
        ends = {row.id: row.finished_at for row in ended if row.cluster_id == cluster_id}
        counts = open_problems_at(visit.session, cluster_id, ends.values())
        problems |= {id: counts[end].total() for id, end in ends.items()}
    return {"page": page, "problems": problems}


def run_page(visit: Visit, asked: parameters.RunParameters) -> Context:
    session = visit.session
    if not (run := runs.find_run(session, asked.id)):
        raise missing(f"There is no run {asked.id}. Old runs are removed in time.")
    return {
        "run": run,
        "totals": next(iter(totals_of(session, [run.id])), None),
        "listings": runs.listings_of(session, run.id),
        "jobs": runs.jobs_of(session, run.id),
        "gaps": runs.gaps_of(session, run.id),
        "notes": runs.notes_of(session, run.id),
        "plan": find_plan(session, run.plan_id or 0),
    }


def plans_page(visit: Visit, asked: parameters.PlansParameters) -> Context:
    page = activity.latest_plans(visit.session, visit.ids(asked.cluster), asked.page)
    counts = activity.change_counts(visit.session, [row.id for row in page.rows])
    return {"page": page, "counts": counts}


def plan_page(visit: Visit, asked: parameters.PlanParameters) -> Context:
    session = visit.session
    if not (plan := find_plan(session, asked.id)):
        raise missing(f"There is no plan {asked.id}.")
    return {
        "plan": plan,
        "run": runs.get_run(session, plan.id),
        "gaps": runs.gaps_of(session, asked.id, Action.PLAN),
        "counts": activity.change_counts(session, [plan.id])[plan.id],
        "page": activity.changes_page(session, plan.id, asked.status, asked.page),
    }
