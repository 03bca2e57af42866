"""The pages about how things stand."""

from collections import Counter
from collections.abc import Collection
from datetime import timedelta
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from backscan.objects import Ref, qualified_name
from backscan.results import Outcome
from backscan_models.queries import health, workloads
from backscan_models.queries.monitoring import ignored_exceptions
from backscan_models.queries.objects import details_of, groups_with
from backscan_models.queries.policies import policy_summaries
from backscan_models.queries.selection import ProblemFilter
from backscan_models.queries.severities import GRADES
from backscan_models.queries.trends import Moment, trend
from backscan_models.queries.trust import ClusterSummary
from backscan_models.tables import ProblemState, now
from backscan_worker.dashboard import parameters
from backscan_worker.dashboard.charts import chart_of
from backscan_worker.dashboard.links import object_link
from backscan_worker.dashboard.visit import Context, Visit, missing


def fleet_page(visit: Visit, asked: parameters.FleetParameters) -> Context:
    visit.check_filters("", "", owner=asked.owner)
    session, wanted = visit.session, ProblemFilter(visit.ids(""), owner=asked.owner)
    problems = workloads.counts_by_cluster(session, wanted)
    charts = {}
    for each in visit.clusters.values():
        if each.id and each.totals:
            samples = trend(session, each.id, each.totals.at, timedelta(asked.days), asked.owner)
            # A run that fails changes problems too, and has no tally.
            if samples[-1].by_grade != problems[each.id]:
                samples.append(Moment(now(), not each.doubts, problems[each.id]))
            charts[each.name] = chart_of(samples)

    def urgency(cluster: ClusterSummary) -> tuple[int, ...]:
        return not cluster.doubts, *(-problems[cluster.id or 0][grade] for grade in GRADES)

    return {
        "clusters": sorted(visit.clusters.values(), key=urgency),
        "charts": charts,
        "problems": problems,
        "by_grade": sum(problems.values(), Counter[str]()),
        "errors": workloads.counts_by_cluster(session, wanted._replace(result=Outcome.ERROR)),
        "waiting": workloads.counts_by_cluster(
            session, wanted._replace(state=ProblemState.WAITING)
        ),
    }


def findings_page(visit: Visit, asked: parameters.FindingsParameters) -> Context:
    visit.check_filters(asked.cluster, asked.namespace, asked.policy, asked.owner)
    wanted = ProblemFilter(
        visit.ids(asked.cluster),
        state=asked.state,
        namespace=asked.namespace,
        kind=asked.kind,
        policy=asked.policy,
        grade=asked.severity,
        result=asked.result,
        owner=asked.owner,
        words=asked.q.split(),
        resolved_since=now() - timedelta(asked.days) if asked.state == "resolved" else None,
        dormant=asked.dormant,
    )
    return workloads.worst_workloads(visit.session, wanted, asked.page)._asdict()


def workload_page(visit: Visit, asked: parameters.WorkloadParameters) -> Context | Response:
    session, cluster_id = visit.session, visit.id_of(asked.cluster)
    named = workloads.workloads_named(session, cluster_id, asked.kind, asked.namespace, asked.name)
    keys = {workload.group: key for key, workload in named}
    key = keys[_group_among(keys, asked)]
    page = workloads.members_of(session, key, asked.page, dormant=asked.dormant)
    if asked.page == 1 and [row.kind for row in page.rows] == [asked.kind]:
        return RedirectResponse(object_link(asked.cluster, page.rows[0]))
    wanted = ProblemFilter([cluster_id], dormant=asked.dormant)
    waiting = wanted._replace(state=ProblemState.WAITING)
    return {
        "page": page,
        "problems": workloads.problems_of(session, wanted, [key])[key],
        "waiting": workloads.problems_of(session, waiting, [key])[key],
    }


def object_page(visit: Visit, asked: parameters.ObjectParameters) -> Context:
    session, cluster_id = visit.session, visit.id_of(asked.cluster)
    names = asked.kind, asked.namespace, asked.name
    # Any version of a kind names the same object.
    details = details_of(session, cluster_id, Ref(f"{asked.group}/", *names), asked.page)
    if not (details.row or details.health):
        group = _group_among(groups_with(session, cluster_id, *names), asked)
        details = details_of(session, cluster_id, Ref(f"{group}/", *names), asked.page)
    return details._asdict()


def policies_page(visit: Visit, asked: parameters.PoliciesParameters) -> Context:
    visit.check_filters(asked.cluster, "", owner=asked.owner)
    names = [each.name for each in visit.chosen(asked.cluster)]
    return {
        "policies": policy_summaries(visit.session, visit.ids(asked.cluster), names, asked.owner),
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


def _group_among(
    groups: Collection[str], asked: parameters.WorkloadParameters | parameters.ObjectParameters
) -> str:
    """The group may be left out where only one has such an object."""
    if asked.group in groups:
        return asked.group
    name = f"{asked.kind} {qualified_name(asked.namespace, asked.name)}"
    if asked.group or not groups:
        raise missing(f"Nothing is stored about {name} on {asked.cluster}.")
    if len(groups) > 1:
        advice = (
            f"There is a {name} in each of {', '.join(sorted(groups))}. Add the parameter group."
        )
        raise HTTPException(HTTPStatus.BAD_REQUEST, advice)
    return min(groups)
