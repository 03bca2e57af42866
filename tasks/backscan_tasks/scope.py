"""One process's view of one run."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, cast

from sqlmodel import Session

from backscan.cluster.protocol import Cluster
from backscan.files.documents import Document
from backscan.health.checks import HealthChecks
from backscan.lookups.lookups import Lookups
from backscan.policies.policy import Policy
from backscan.policies.roles import DocumentKey
from backscan.text import bounded
from backscan_models import bulk, ledger, runs
from backscan_models.database import Database, lock_cluster
from backscan_models.lanes import lane_of
from backscan_models.ledger import Update
from backscan_models.shared_rows import SharedRows
from backscan_models.standing import Revision
from backscan_models.tables import Action, ClusterRow, Run
from backscan_tasks.deployment import Deployment
from backscan_tasks.policies.selection import Selection, pinned_selection

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


class RunScope:
    """`connect` and `selection` default to the configured cluster and the pinned policies."""

    def __init__(
        self,
        database: Database,
        deployment: Deployment,
        run_id: int,
        connect: Callable[[], Cluster] | None = None,
        selection: Selection | None = None,
    ) -> None:
        self.database = database
        self.deployment = deployment
        with database.reading() as session:
            self.run: Run = runs.get_run(session, run_id)
            self.cluster_row = session.get_one(ClusterRow, self.run.cluster_id)
            self.jobs = {job.lane: job for job in runs.jobs_of(session, run_id)}
        self.shared = SharedRows()
        # Called in every write; raises if this process no longer has the right to it.
        self.fence: Callable[[Session], None] = lambda _session: None
        self._connect = connect or (lambda: deployment.cluster(self.cluster_row.name).connect())
        self._selection = selection

    @cached_property
    def selection(self) -> Selection:
        if self._selection:
            return self._selection
        with self.database.reading() as session:
            documents = runs.pinned(session, self.run.bundle)
        return pinned_selection([Document(*each) for each in documents])

    @cached_property
    def cluster(self) -> Cluster:
        return self._connect()

    @property
    def live(self) -> "LiveCluster":
        """For callers that know the cluster is real."""
        return cast("LiveCluster", self.cluster)

    @cached_property
    def lookups(self) -> Lookups:
        return self.lookups_over(self.cluster)

    @cached_property
    def checks(self) -> HealthChecks:
        return HealthChecks.compile(self.selection.checks)

    def lookups_over(self, cluster: Cluster) -> Lookups:
        entries = self.selection.compiled.global_entries
        return Lookups(cluster, global_entries=entries, allowed_hosts=self.deployment.allowed_hosts)

    def policies(self, action: Action) -> dict[DocumentKey, Policy]:
        compiled = self.selection.compiled.policies
        return {key: each for key, each in compiled.items() if lane_of(action, key) in self.jobs}

    def revisions(self, action: Action) -> dict[str, tuple[Policy, Revision]]:
        found = {}
        for key, policy in self.policies(action).items():
            job = self.jobs[lane_of(action, key)]
            revision = Revision(action, policy.info, policy.digest, job.generation, self.run.stored)
            found[job.lane] = policy, revision
        return found

    def disconnect(self, *, after_fork: bool = False) -> None:
        """A child only lets go of the connection, which is still its parent's."""
        self.__dict__.pop("lookups", None)
        cluster = self.__dict__.pop("cluster", None)
        if hasattr(cluster, "close") and not after_fork:
            cluster.close()

    @contextmanager
    def writing(self) -> Iterator[Session]:
        with self.database.writing() as session:
            lock_cluster(session, self.run.cluster_id)
            self.fence(session)
            yield session

    def record(self, updates: Iterable[Update]) -> None:
        for batch in bulk.batches(updates):
            with self.writing() as session:
                ledger.record(session, self.run, batch, self.shared)

    def fall_short(self, action: Action, problems: Iterable[str]) -> None:
        """Gaps that concern only the jobs of one action."""
        if problems := list(problems):
            with self.writing() as session:
                jobs = [job for job in runs.jobs_of(session, self.run.id) if job.action == action]
                for job in jobs:
                    news = [each for each in problems if each not in job.problem]
                    job.problem = bounded("; ".join(filter(None, [job.problem, *news])))
                runs.remark(session, self.run.id, gaps=[] if jobs else problems)

    def remark(self, *, gaps: Iterable[str] = (), notes: Iterable[str] = ()) -> None:
        gaps, notes = list(gaps), list(notes)
        if gaps or notes:
            with self.writing() as session:
                runs.remark(session, self.run.id, gaps=gaps, notes=notes)
