"""The steps of a run: what each does, what is left when it is given up, and what follows it.

    survey ─▶ list ─▶ judge ─▶ plan ─▶ apply ─▶ images ─▶ finish

Every step is safe to repeat, from any point. The two drivers differ only in where steps wait.
"""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, cast

from sqlmodel import Session

from backscan.changes.change import Plan
from backscan.cluster.protocol import Cluster
from backscan.errors import ClusterError, ClusterUnavailableError
from backscan.policies.triggering import triggered_by
from backscan.registry.protocol import Registries
from backscan.values.images import default_registry
from backscan_models.runs import records as runs
from backscan_models.runs.ending import end_jobs
from backscan_models.tables import Action, ChangeRow, Listing, RunStatus
from backscan_tasks.runs.lifecycle import finish_run
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.spec import RunSpec
from backscan_tasks.runs.verifications import registries_for
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.chunks import Chunks
from backscan_tasks.scanning.images import ImageStep, image_jobs, running_jobs, without_jobs
from backscan_tasks.scanning.listed_cluster import ListedCluster
from backscan_tasks.scanning.listing import (
    abandon_if_gone,
    fail_listing,
    list_kind,
    list_named,
    starts_watches,
)
from backscan_tasks.scanning.owner_labels import read_missing_labels, read_unscanned_labels
from backscan_tasks.scanning.pages import Judged, PageJudge
from backscan_tasks.scanning.parts import parts_of
from backscan_tasks.scanning.survey import survey
from backscan_tasks.settings import Settings

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster
    from backscan_tasks.remediation.writing import ChangeWriter


class StepName(StrEnum):
    SURVEY = "survey"
    LIST = "list"
    JUDGE = "judge"
    PLAN = "plan"
    APPLY = "apply"
    UNDO = "undo"
    IMAGES = "images"
    FINISH = "finish"


class Step(NamedTuple):
    name: StepName
    # The id of a listing, or of a chunk.
    subject: int = 0


def first_step(spec: RunSpec) -> Step:
    is_write = spec.action in (Action.APPLY, Action.UNDO)
    return Step(StepName(spec.action) if is_write else StepName.SURVEY)


class Watcher:
    """Hears of a run as it goes. This one, for workers, lets it all pass."""

    keeps_reports = False

    def progress(self, label: str, done: int, total: int | None = None) -> None: ...

    def judged(self, judged: Judged) -> None: ...

    def planned(self, plan: Plan, changes: Sequence[ChangeRow]) -> None: ...


class Steps:
    """One process's way through one run. It keeps the connection and the look-ups' answers."""

    def __init__(
        self,
        writer: RunWriter,
        policies: RunPolicies,
        connect: Callable[[], Cluster],
        settings: Callable[[], Settings],
        chunks: Chunks,
        watcher: Watcher,
    ) -> None:
        self.writer, self.watcher = writer, watcher
        self._policies, self._connect, self._settings = policies, connect, settings
        self._chunks = chunks

    def perform(self, step: Step) -> None:
        spec = self.writer.spec
        with default_registry(spec.default_registry), triggered_by(spec.operation):
            match step.name:
                case StepName.SURVEY:
                    survey(self.writer, self._policies, self._cluster, self._settings())
                case StepName.LIST:
                    self._list(step.subject)
                case StepName.JUDGE:
                    self.watcher.judged(self.judge(step.subject))
                case StepName.PLAN:
                    self._plan()
                case StepName.APPLY | StepName.UNDO:
                    self._write(step.name)
                case StepName.IMAGES:
                    self._judge_images()
                case StepName.FINISH:
                    self._read_owners()
                    finish_run(self.writer, self._settings())

    def give_up(self, step: Step, reason: str) -> bool:
        """Records the gap. False if the run cannot go on without that step."""
        is_incidental = step.name != self.writer.run.action
        match step.name:
            case StepName.LIST:
                fail_listing(self.writer, step.subject, reason)
            case StepName.JUDGE:
                with self.writer.database.reading() as session:
                    place = self._chunks.place(session, step.subject)
                    part = parts_of(session.get_one(Listing, place.listing_id))[place.part]
                self.writer.fall_short(
                    [f"some {part.type} were not judged: {reason}"], part.job_keys
                )
            case StepName.IMAGES:
                unfinished = running_jobs(self.writer, self._image_jobs)
                self.writer.fall_short([f"some images were not judged: {reason}"], unfinished)
            case StepName.PLAN if is_incidental:
                self._fall_short_in_plans([f"no plan was made: {reason}"])
            case StepName.APPLY if is_incidental:
                self._fall_short_in_plans([reason])
            case _:
                return False
        return True

    def following(self, session: Session, done: Step) -> list[Step]:
        """Also ends each job whose kinds are now done. Call it once for each step."""
        match done.name:
            case StepName.SURVEY | StepName.LIST | StepName.JUDGE:
                return self._following_in_scan(session, done)
            case StepName.PLAN if self._goes_on_to_apply():
                return [Step(StepName.APPLY)]
            case StepName.FINISH:
                return []
            case StepName.PLAN | StepName.APPLY:
                return self._last_steps()
        return [Step(StepName.FINISH)]

    def judge(self, chunk_id: int) -> Judged:
        with self.writer.database.reading() as session:
            place, page = (
                self._chunks.place(session, chunk_id),
                self._chunks.page(session, chunk_id),
            )
            part = parts_of(session.get_one(Listing, place.listing_id))[place.part]
        part = without_jobs(part, self._image_jobs)
        given_up = len(self._judge.gaps.given_up)
        with default_registry(self.writer.spec.default_registry):
            judged = self._judge.store(self._judge.judge(part, page))
        if len(self._judge.gaps.given_up) > given_up:
            abandon_if_gone(self.writer, self._cluster)
        return judged

    def disconnect(self, *, after_fork: bool = False) -> None:
        """A child only lets go of the connection, which is still its parent's."""
        vars(self).pop("_judge", None)
        vars(self).pop("_registries", None)
        cluster = vars(self).pop("_cluster", None)
        if cluster and hasattr(cluster, "close") and not after_fork:
            cluster.close()

    @cached_property
    def _cluster(self) -> Cluster:
        return self._connect()

    @cached_property
    def _registries(self) -> Registries:
        return registries_for(self.writer.database, self._settings())

    @cached_property
    def _image_jobs(self) -> set[str]:
        return image_jobs(self._policies)

    @cached_property
    def _judge(self) -> PageJudge:
        lookups = self._policies.lookups_over(
            self._cluster, self._settings().allowed_hosts, self._registries, keeps_outages=True
        )
        return PageJudge(
            self.writer, self._policies, lookups, keeps_reports=self.watcher.keeps_reports
        )

    def _list(self, listing_id: int) -> None:
        with self.writer.database.reading() as session:
            listing = session.get_one(Listing, listing_id)
        if listing.problem:
            return
        progress = partial(self.watcher.progress, f"Listing {parts_of(listing)[0].type}")
        given = self.writer, self._cluster, listing, self._chunks, self._judge.judge
        try:
            if listing.names is None:
                notes_versions = starts_watches(self.writer, self._settings())
                secrets = list_kind(*given, progress, notes_versions=notes_versions)
            else:
                secrets = list_named(*given)
        except ClusterError as error:
            self._chunks.clear(listing_id)
            fail_listing(self.writer, listing_id, str(error))
            if isinstance(error, ClusterUnavailableError):
                abandon_if_gone(self.writer, self._cluster)
        else:
            for judged in secrets:
                self.watcher.judged(self._judge.store(judged))

    def _following_in_scan(self, session: Session, done: Step) -> list[Step]:
        """Kinds are listed one at a time, which spares the API server."""
        run_id, steps = self.writer.run.id, []
        if done.name is StepName.JUDGE:
            listing = session.get_one(Listing, self._chunks.place(session, done.subject).listing_id)
            listing.unjudged = (listing.unjudged or 1) - 1
            if listing.unjudged:
                return []
        elif done.name is StepName.LIST:
            listing = session.get_one(Listing, done.subject)
            chunk_ids = self._chunks.of(session, listing.id) if listing.objects else ()
            steps = [Step(StepName.JUDGE, id) for id in chunk_ids]
            listing.unjudged = len(steps)
        unfinished = [each for each in runs.listings_of(session, run_id) if each.unjudged != 0]
        if done.name is not StepName.JUDGE:
            steps += [Step(StepName.LIST, e.id) for e in unfinished if e.unjudged is None][:1]
        busy = {key for each in unfinished for key in each.job_keys} | self._image_jobs
        running = [job for job in runs.jobs_of(session, run_id) if job.status == RunStatus.RUNNING]
        plans = {job.job_key for job in running if job.action == Action.PLAN and job.digest}
        end_jobs(
            session,
            run_id,
            (e for e in running if e.job_key not in busy and e.job_key not in plans),
        )
        if unfinished:
            return steps
        is_asked_to_plan = plans or self.writer.run.action == Action.PLAN
        return [Step(StepName.PLAN)] if is_asked_to_plan else self._last_steps()

    def _last_steps(self) -> list[Step]:
        return [Step(StepName.IMAGES if self._image_jobs else StepName.FINISH)]

    def _judge_images(self) -> None:
        self.watcher.progress("Asking registries", 0)
        step = ImageStep(self.writer, self._chunks, self._judge, self._registries)
        for judged in step.perform(self._image_jobs):
            self.watcher.judged(judged)

    def _read_owners(self) -> None:
        if self.writer.cluster.owner_label and first_step(self.writer.spec).name is StepName.SURVEY:
            read = read_missing_labels if self.writer.spec.catches_up else read_unscanned_labels
            read(self.writer, self._cluster)

    def _plan(self) -> None:
        from backscan_tasks.remediation.planning import make_plan

        writer, settings = self.writer, self._settings()
        # A stored plan may be the only record of some writes, so a repeat leaves it.
        if self._plan_id() is None:
            listed = ListedCluster(self._cluster, writer.database, writer.run.id, self._chunks)
            lookups = self._policies.lookups_over(listed, settings.allowed_hosts, self._registries)
            live = cast("LiveCluster", self._cluster) if lookups.catalog().is_live else None
            self.watcher.progress("Planning", 0)
            progress = partial(self.watcher.progress, "Checking changes")
            self.watcher.planned(
                *make_plan(writer, self._policies, lookups, live, settings, progress)
            )

    def _plan_id(self) -> int | None:
        with self.writer.database.reading() as session:
            self.writer.run.plan_id = runs.get_run(session, self.writer.run.id).plan_id
        return self.writer.run.plan_id

    def _goes_on_to_apply(self) -> bool:
        is_planned = self.writer.run.plan_id is not None
        return is_planned and self.writer.spec.is_configured and self._settings().applies

    def _write(self, name: StepName) -> None:
        from backscan_tasks.remediation.applying import apply_plan
        from backscan_tasks.remediation.undoing import undo_plan

        write = apply_plan if name is StepName.APPLY else undo_plan
        problems = write(self._change_writer(), partial(self.watcher.progress, "Writing"))
        self._fall_short_in_plans(problems)

    def _change_writer(self) -> "ChangeWriter":
        from backscan_tasks.remediation.safeguards import Safeguards
        from backscan_tasks.remediation.stored_plan import StoredPlan
        from backscan_tasks.remediation.writing import ChangeWriter

        database = self.writer.database
        plan = StoredPlan(database, self._plan_id() or 0)
        plan.check_cluster(cast("LiveCluster", self._cluster))
        # New look-ups, so that nothing read for the plan is mistaken for the present.
        lookups = plan.policies.lookups_over(
            self._cluster,
            self._settings().allowed_hosts,
            registries_for(database, self._settings()),
        )
        safeguards = Safeguards(database, self._settings, plan, self.writer.spec.approval)
        return ChangeWriter(self.writer, plan, lookups, safeguards)

    def _fall_short_in_plans(self, gaps: list[str]) -> None:
        self.writer.fall_short(gaps, self._policies.job_keys(Action.PLAN) or [""])
