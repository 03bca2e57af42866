"""The pages about how things stand."""

from collections import Counter
from datetime import timedelta

from starlette.responses import RedirectResponse, Response

from backscan.objects import Ref, qualified_name
from backscan_models.queries import health, workloads
from backscan_models.queries.monitoring import ignored_exceptions
from backscan_models.queries.objects import details_of
from backscan_models.queries.policies import policy_summaries
from backscan_models.queries.selection import FindingFilter
from backscan_models.queries.trends import trend
from backscan_models.tables import now
from backscan_worker.dashboard import parameters
from backscan_worker.dashboard.charts import chart_of
from backscan_worker.dashboard.links import object_link
from backscan_worker.dashboard.visit import Context, Visit, missing


def fleet_page(visit: Visit, asked: parameters.FleetParameters) -> Context:
    clusters = sorted(visit.clusters.values(), key=lambda each: not each.doubts)
    charts, by_grade = {}, Counter[str]()
    for each in clusters:
        if each.id and each.totals:
            samples = trend(visit.session, each.id, each.totals.at, timedelta(asked.days))
            charts[each.name] = chart_of(samples)
            by_grade += each.totals.by_grade
    return {"clusters": clusters, "charts": charts, "by_grade": by_grade}


def findings_page(visit: Visit, asked: parameters.FindingsParameters) -> Context:
    visit.check_filters(asked.cluster, asked.namespace, asked.policy)
    wanted = FindingFilter(
        visit.ids(asked.cluster),
        namespace=asked.namespace,
        kind=asked.kind,
        policy=asked.policy,
        grade=asked.severity,
        result=asked.result,
        words=asked.q.split(),
        resolved_since=now() - timedelta(asked.days) if asked.state == "resolved" else None,
        dormant=asked.dormant,
    )
    page, total = workloads.worst_workloads(visit.session, wanted, asked.page)
    return {"page": page, "total": total}


def workload_page(visit: Visit, asked: parameters.WorkloadParameters) -> Context | Response:
    cluster_id = visit.id_of(asked.cluster)
    workload = workloads.Workload(cluster_id, asked.namespace, asked.kind, asked.name)
    page = workloads.members_of(visit.session, workload, asked.page, dormant=asked.dormant)
    if asked.page == 1 and not page.rows:
        raise missing(_nothing_about(asked))
    if asked.page == 1 and [row.kind for row in page.rows] == [asked.kind]:
        return RedirectResponse(object_link(asked.cluster, page.rows[0]))
    wanted = FindingFilter([cluster_id], dormant=asked.dormant)
    problems = workloads.problems_of(visit.session, wanted, [workload])[workload]
    return {"page": page, "problems": problems}


def object_page(visit: Visit, asked: parameters.ObjectParameters) -> Context:
    # Any version of a kind names the same object.
    ref = Ref(f"{asked.group}/", asked.kind, asked.namespace, asked.name)
    details = details_of(visit.session, visit.id_of(asked.cluster), ref, asked.page)
    if not (details.row or details.health):
        raise missing(_nothing_about(asked))
    return details._asdict()


def policies_page(visit: Visit, asked: parameters.PoliciesParameters) -> Context:
    names = [each.name for each in visit.chosen(asked.cluster)]
    return {
        "policies": policy_summaries(visit.session, visit.ids(asked.cluster), names),
        "ignored": [e for e in ignored_exceptions(visit.session) if e.cluster in ("", *names)],
    }


def health_page(visit: Visit, asked: parameters.HealthParameters) -> Context:
    visit.check_filters(asked.cluster, asked.namespace)
    session, ids = visit.session, visit.ids(asked.cluster)
    return {
        "counts": health.unhealthy_counts(session, ids, asked.namespace),
        "page": health.health_page(session, ids, asked.namespace, asked.status, asked.page),
        "checks": {
            each.name: health.last_check(session, each.id) if each.id else None
            for each in visit.chosen(asked.cluster)
        },
    }


def _nothing_about(asked: parameters.WorkloadParameters | parameters.ObjectParameters) -> str:
    name = qualified_name(asked.namespace, asked.name)
    return f"Nothing is stored about {asked.kind} {name} on {asked.cluster}."
