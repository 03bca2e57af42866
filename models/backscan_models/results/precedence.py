"""Keeps an older run from overwriting what a newer one has found."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from sqlmodel import Session, col, select

from backscan.objects import Ref
from backscan_models.tables import Action, Job, Listing, Run, RunStatus


class Precedence:
    """The jobs that newer runs have taken over. Valid while the cluster's lock is held.

    A run takes over a kind as soon as it has listed it whole, before it has judged any of it. A
    catch-up takes over only the objects that it names, and the namespaces or kinds that it lists.
    """

    def __init__(self, session: Session, run: Run) -> None:
        newer = select(Run).where(Run.cluster_id == run.cluster_id, Run.id > run.id)
        rivals = [each for each in session.exec(newer) if each.stored or not run.stored]
        self._runs = [each for each in rivals if not each.catches_up]
        # By group, kind, namespace and name. An empty one of the last two stands for all.
        self._caught_up: dict[tuple[str, ...], frozenset[str]] = {}
        # The next catch-up repeats one that has failed.
        if ids := [e.id for e in rivals if e.catches_up and e.status != RunStatus.FAILED]:
            for listing in session.exec(select(Listing).where(col(Listing.run_id).in_(ids))):
                self._add_caught_up(listing)
        self._jobs: dict[int, list[Job]] = defaultdict(list)
        self._listed: set[tuple[int, str, str]] = set()
        self._planned = {each.id for each in self._runs if each.plan_id}
        self._lost = cache(self._find_lost)
        if ids := [each.id for each in self._runs]:
            for job in session.exec(select(Job).where(col(Job.run_id).in_(ids), Job.digest != "")):
                self._jobs[job.run_id].append(job)
            listed = select(Listing.run_id, Listing.api_group, Listing.kind).where(
                col(Listing.run_id).in_(ids), col(Listing.objects).is_not(None)
            )
            self._listed = {(id, group, kind) for id, group, kind in session.exec(listed)}

    def lost_jobs(self, ref: Ref) -> frozenset[str]:
        lost = self._lost(ref.group, ref.kind, ref.namespace) if self._runs else frozenset()
        if self._caught_up:
            for names in (("", ""), (ref.namespace, ""), (ref.namespace, ref.name)):
                lost = lost.union(self._caught_up.get((ref.group, ref.kind, *names), ()))
        return lost

    def broken_off(self, listings: Sequence[Listing]) -> dict[str, int]:
        """The jobs that a newer run took over and then failed to finish, each with that run."""
        return {
            job.job_key: run.id
            for run in self._runs
            for job in self._jobs[run.id]
            if job.status == RunStatus.FAILED
            and any(
                job.job_key in each.job_keys and self._has_read(job, each.api_group, each.kind)
                for each in listings
            )
        }

    def _add_caught_up(self, listing: Listing) -> None:
        whole = [[listing.namespace, ""]] if listing.objects is not None else []
        job_keys = listing.job_keys
        for names in listing.names or whole:
            place = listing.api_group, listing.kind, *names
            known = self._caught_up.get(place)
            self._caught_up[place] = known | job_keys if known else job_keys

    def _find_lost(self, group: str, kind: str, namespace: str) -> frozenset[str]:
        return frozenset(
            job.job_key
            for run in self._runs
            if run.namespace in ("", namespace)
            for job in self._jobs[run.id]
            if job.status == RunStatus.COMPLETE or self._has_read(job, group, kind)
        )

    def _has_read(self, job: Job, group: str, kind: str) -> bool:
        if job.action == Action.PLAN:
            return job.run_id in self._planned
        return (job.run_id, group, kind) in self._listed
