"""The policies and health checks that a run has pinned, by job."""

from collections.abc import Collection
from functools import cached_property

from sqlmodel import Session

from backscan.cluster.protocol import Cluster
from backscan.files.documents import Document
from backscan.health.checks import HealthChecks
from backscan.lookups.lookups import Lookups
from backscan.policies.policy import Policy
from backscan.policies.roles import DocumentKey
from backscan.registry.protocol import Registries
from backscan_models.results.object_results import Revision
from backscan_models.runs import records as runs
from backscan_models.tables import Action, Run
from backscan_models.tables.job_keys import HEALTH_JOB, job_key_of
from backscan_tasks.policy_store.selection import Selection, pinned_selection
from backscan_tasks.runs.spec import RunSpec


class RunPolicies:
    """A caller that still has the run's `selection` spares it being compiled again."""

    def __init__(self, session: Session, run: Run, selection: Selection | None = None) -> None:
        spec = RunSpec.of(run)
        self.selection = selection or pinned_selection(
            [Document(*each) for each in runs.pinned(session, run.bundle)],
            all_rules=spec.all_rules,
            default_registry=spec.default_registry,
        )
        self.jobs = {job.job_key: job for job in runs.jobs_of(session, run.id)}
        self._is_stored = run.stored

    @cached_property
    def checks(self) -> HealthChecks:
        return self.selection.health_checks()

    @property
    def checks_health(self) -> bool:
        return HEALTH_JOB in self.jobs and bool(self.jobs[HEALTH_JOB].digest)

    def job_keys(self, action: Action) -> list[str]:
        return [key for key, job in self.jobs.items() if job.action == action]

    def of(self, action: Action) -> dict[DocumentKey, Policy]:
        compiled = self.selection.compiled.policies
        return {key: each for key, each in compiled.items() if job_key_of(action, key) in self.jobs}

    def revisions(self, action: Action) -> dict[str, tuple[Policy, Revision]]:
        found = {}
        for key, policy in self.of(action).items():
            job, digest = self.jobs[job_key_of(action, key)], self.selection.digest(key)
            revision = Revision(action, policy.info, digest, job.generation, self._is_stored)
            found[job.job_key] = policy, revision
        return found

    def lookups_over(
        self,
        cluster: Cluster,
        allowed_hosts: Collection[str],
        registries: Registries,
        *,
        keeps_outages: bool = False,
    ) -> Lookups:
        entries = self.selection.compiled.global_entries
        return Lookups(
            cluster,
            global_entries=entries,
            allowed_hosts=allowed_hosts,
            keeps_outages=keeps_outages,
            registries=registries,
        )
