"""A plan as the database has it, with the policies that made it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from backscan.changes.dependents import Dependents
from backscan.engine.planner import Planner
from backscan.errors import InputError
from backscan.lookups.lookups import Lookups
from backscan_models.db.connection import Database
from backscan_models.runs import records as runs
from backscan_models.runs.plans import changes_of, get_plan
from backscan_models.tables import Action
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.spec import RunSpec

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


class StoredPlan:
    """Raises InputError if there is no such plan, or it is not one to apply."""

    def __init__(self, database: Database, plan_id: int) -> None:
        with database.reading() as session:
            self.row = get_plan(session, plan_id)
            self.id = self.row.id
            self.run = runs.get_run(session, self.id)
            self.cluster_name = runs.cluster_of(session, self.run).name
            self.policies = RunPolicies(session, self.run)
            self.changes = changes_of(session, self.id)
        self.spec = RunSpec.of(self.run)
        if not self.row.identity:
            raise InputError(
                f"plan {self.id} was made from files, so it cannot be applied to a cluster",
                remedy="make one with `backscan plan --cluster`",
            )

    def check_cluster(self, cluster: "LiveCluster") -> None:
        if not cluster.has_identity(self.row.identity):
            raise InputError(
                f"plan {self.id} was made on another cluster than the one that "
                f"{cluster.context_name!r} now leads to",
                remedy="name the right one with --kubeconfig and --context, or plan again",
            )

    @property
    def is_of_this_engine(self) -> bool:
        """Otherwise its patches are an earlier release's, and must be worked out again."""
        revisions = self.policies.revisions(Action.PLAN)
        jobs = (
            job for job in self.policies.jobs.values() if job.action == Action.PLAN and job.digest
        )
        return all(
            job.job_key in revisions and revisions[job.job_key][1].digest == job.digest
            for job in jobs
        )


def planner_for(
    policies: RunPolicies, spec: RunSpec, lookups: Lookups, dependents: Dependents | None = None
) -> Planner:
    return Planner(
        [replace(e, plan_rules=spec.rules_of(e)) for e in policies.of(Action.PLAN).values()],
        lookups,
        namespace=spec.namespace,
        retrofit=spec.retrofit,
        scheduled_only=spec.scheduled_only,
        triggers=spec.triggers if spec.operation else None,
        dependents=dependents,
    )
