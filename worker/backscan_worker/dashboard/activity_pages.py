"""The pages about what backscan has done."""

from backscan_models import runs
from backscan_models.browsing import activity
from backscan_models.browsing.trends import totals_of
from backscan_models.tables import PlanRow, Run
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
    totals = totals_of(visit.session, [row.id for row in page.rows])
    return {"page": page, "totals": {each.run: each for each in totals}}


def run_page(visit: Visit, asked: parameters.RunParameters) -> Context:
    session = visit.session
    if not (run := session.get(Run, asked.id)):
        raise missing(f"There is no run {asked.id}. Old runs are removed in time.")
    return {
        "run": run,
        "totals": next(iter(totals_of(session, [run.id])), None),
        "listings": runs.listings_of(session, run.id),
        "jobs": runs.jobs_of(session, run.id),
        "gaps": runs.gaps_of(session, run.id),
        "notes": runs.remarks_of(session, run.id, gaps=False),
        "plan": session.get(PlanRow, run.id),
    }


def plans_page(visit: Visit, asked: parameters.PlansParameters) -> Context:
    page = activity.latest_plans(visit.session, visit.ids(asked.cluster), asked.page)
    counts = activity.change_counts(visit.session, [row.id for row in page.rows])
    return {"page": page, "counts": counts}


def plan_page(visit: Visit, asked: parameters.PlanParameters) -> Context:
    session = visit.session
    if not (plan := session.get(PlanRow, asked.id)):
        raise missing(f"There is no plan {asked.id}.")
    return {
        "plan": plan,
        "run": session.get_one(Run, plan.id),
        "gaps": runs.gaps_of(session, plan.id),
        "counts": activity.change_counts(session, [plan.id])[plan.id],
        "page": activity.changes_page(session, plan.id, asked.status, asked.page),
    }
