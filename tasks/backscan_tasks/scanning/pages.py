"""Takes one page of a listing through policies and health checks, and into the database."""

from concurrent.futures import Future
from functools import cache
from typing import Any, NamedTuple

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.cluster.pages import Page, identify, origins_in
from backscan.engine.scanning.answers import SharedAnswers
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.errors import ClusterUnavailableError
from backscan.lookups.lookups import Lookups
from backscan.registry.protocol import AnswerPending
from backscan.results import Judgement, Report
from backscan_models.db.keys import object_key
from backscan_models.results.health import Assessment, record_health
from backscan_models.results.object_results import ObjectResults
from backscan_models.results.object_states import read_states
from backscan_models.results.ownership import Labelled
from backscan_models.results.updates import Update, record_origins
from backscan_models.tables import Action
from backscan_models.tables.job_keys import HEALTH_JOB, job_key_of
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.health import HealthAssessor
from backscan_tasks.scanning.owner_labels import labels_in, store_labels
from backscan_tasks.scanning.parts import Part
from backscan_tasks.scanning.verdicts import Verdicts


class Judged(NamedTuple):
    """Holds nothing of the objects but their names."""

    type: ResourceType
    updates: list[Update]
    assessments: list[Assessment]
    reports: list[Report]
    # By job.
    gaps: dict[str, set[str]]
    labels: list[Labelled]
    # The new origin, and the key, of each object with findings that has moved in its files.
    moved: list[tuple[str, bytes]]
    # An earlier page may have had reports on the same objects.
    is_addition: bool = False


class PageJudge:
    """Without `keeps_reports`, what it finds goes to the database alone."""

    def __init__(
        self, writer: RunWriter, policies: RunPolicies, lookups: Lookups, *, keeps_reports: bool
    ) -> None:
        self._writer, self._policies, self._lookups = writer, policies, lookups
        self._keeps_reports = keeps_reports
        self._verdicts: dict[Part, Verdicts] = {}
        self._shared = SharedAnswers()
        self.gaps = PolicyGaps()

    def judge(
        self, part: Part, page: Page, waiting: dict[int, Future[Any]] | None = None
    ) -> Judged:
        """`waiting` is given the places of the objects that wait for a registry's answer."""
        names = identify(part.type, page)
        keys = [object_key(self._writer.run.cluster_id, ref) for ref, _ in names]
        judged = Judged(part.type, [], [], [], {}, labels_in(self._writer, part.type, page), [])
        if set(part.job_keys) - {HEALTH_JOB}:
            with self._writer.database.reading() as session:
                states = read_states(session, self._writer.shared, keys)
            verdicts, judgements_of = self._verdicts_for(part), cache(_judgements)
            verdicts.start_page()
            objects = zip(page, keys, names, origins_in(page), strict=True)
            for place, (raw, key, (ref, uid), origin) in enumerate(objects):
                try:
                    results, update = verdicts.judge(
                        raw, key, ref, uid, origin, old := states.get(key)
                    )
                except AnswerPending as pending:
                    assert waiting is not None, "only the images step asks in the background"
                    waiting[place] = pending.answer
                    continue
                if update:
                    judged.updates.append(update)
                if old and origin and results.findings and origin != old.origin:
                    judged.moved.append((origin, key))
                if self._keeps_reports and (judgements := judgements_of(results)):
                    judged.reports.append(Report(ref, uid, judgements))
            for policy, gaps in self.gaps.take().items():
                judged.gaps[job_key_of(Action.SCAN, policy)] = gaps
        if HEALTH_JOB in part.job_keys:
            try:
                catalog, cluster = self._lookups.catalog(), self._lookups.cluster
                assessor = HealthAssessor(self._policies.checks, catalog, cluster)
                for raw, key, (ref, _) in zip(page, keys, names, strict=True):
                    status, message = assessor.assess(msgspec.json.decode(raw))
                    judged.assessments.append(Assessment(key, ref, status.value, message))
            except ClusterUnavailableError as error:
                judged.gaps[HEALTH_JOB] = {f"some {part.type} were not checked: {error}"}
        return judged

    def store(self, judged: Judged) -> Judged:
        """Returns it without the updates."""
        # Gaps go first: results that rest on a refused look-up must never stand in a complete run.
        for job_key, gaps in judged.gaps.items():
            self._writer.fall_short(gaps, [job_key])
        store_labels(self._writer, judged.labels)
        self._writer.record(judged.updates)
        if judged.moved:
            with self._writer.transaction() as session:
                record_origins(session, judged.moved)
        if judged.assessments:
            with self._writer.transaction() as session:
                record_health(session, self._writer.run, judged.assessments)
        return judged._replace(updates=[], labels=[], moved=[])

    def _verdicts_for(self, part: Part) -> Verdicts:
        if part not in self._verdicts:
            # One kind's at a time, which keeps memory level.
            revisions = self._policies.revisions(Action.SCAN)
            self._verdicts = {
                part: Verdicts(revisions, part, self._lookups, self.gaps, self._shared)
            }
        return self._verdicts[part]


def _judgements(results: ObjectResults) -> tuple[Judgement, ...]:
    return tuple([each for entry in results.entries.values() for each in entry.judgements])
