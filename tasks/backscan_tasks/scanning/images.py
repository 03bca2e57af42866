"""Judges the listed objects by the policies that ask registries, once all others are done.

It is one step, so a tag is resolved once in a run. It never waits for one answer while it could
use another, and a job ends as soon as its own answers have come.
"""

from collections.abc import Collection, Iterator
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

from backscan.cluster.pages import part_of
from backscan.engine.images.asking import asks_registries
from backscan.registry.protocol import Registries
from backscan_models.runs import records as runs
from backscan_models.runs.ending import end_jobs
from backscan_models.tables import Action, RunStatus
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.chunks import Chunks
from backscan_tasks.scanning.pages import Judged, PageJudge
from backscan_tasks.scanning.parts import Part, parts_of


class _Unjudged(NamedTuple):
    """Some objects of a chunk, for one job."""

    chunk_id: int
    part: Part
    # The answer that each waits for, by its place in the chunk. None before the first try.
    waiting: dict[int, Future[Any]] | None = None


def image_jobs(policies: RunPolicies) -> set[str]:
    revisions = policies.revisions(Action.SCAN).items()
    return {job_key for job_key, (policy, _) in revisions if asks_registries(policy)}


def without_jobs(part: Part, job_keys: Collection[str]) -> Part:
    return replace(part, job_keys=tuple(each for each in part.job_keys if each not in job_keys))


def running_jobs(writer: RunWriter, job_keys: Collection[str]) -> list[str]:
    with writer.database.reading() as session:
        jobs = runs.jobs_of(session, writer.run.id)
    return [e.job_key for e in jobs if e.job_key in job_keys and e.status == RunStatus.RUNNING]


class ImageStep:
    def __init__(
        self, writer: RunWriter, chunks: Chunks, judge: PageJudge, registries: Registries
    ) -> None:
        self._writer, self._chunks, self._judge = writer, chunks, judge
        self._registries = registries

    def perform(self, job_keys: Collection[str]) -> Iterator[Judged]:
        """Yields what it has stored."""
        left = {key: self._chunks_of(key) for key in running_jobs(self._writer, job_keys)}
        with self._registries.in_background():
            while left:
                for job_key, unjudged in list(left.items()):
                    left[job_key] = []
                    for each in unjudged:
                        judged, waiting = self._try(each)
                        yield from filter(None, [judged])
                        left[job_key] += [each._replace(waiting=waiting)] if waiting else []
                    if not left[job_key]:
                        del left[job_key]
                        self._end(job_key)
                waits = (each.waiting or {} for unjudged in left.values() for each in unjudged)
                self._registries.wait({answer for each in waits for answer in each.values()})

    def _chunks_of(self, job_key: str) -> list[_Unjudged]:
        found = []
        with self._writer.database.reading() as session:
            for listing in runs.listings_of(session, self._writer.run.id):
                if job_key in listing.job_keys and listing.objects:
                    parts = parts_of(listing)
                    found += [
                        _Unjudged(chunk_id, replace(parts[place.part], job_keys=(job_key,)))
                        for chunk_id, place in self._chunks.of(session, listing.id).items()
                        if job_key in parts[place.part].job_keys
                    ]
        return found

    def _try(self, unjudged: _Unjudged) -> tuple[Judged | None, dict[int, Future[Any]]]:
        """Judges those that need not wait, and returns the others."""
        before = unjudged.waiting or {}
        waiting = {place: answer for place, answer in before.items() if not answer.done()}
        if before and len(waiting) == len(before):
            return None, waiting
        with self._writer.database.reading() as session:
            page = self._chunks.page(session, unjudged.chunk_id)
        places = sorted(before.keys() - waiting.keys()) if before else [*range(len(page))]
        again: dict[int, Future[Any]] = {}
        judged = self._judge.judge(unjudged.part, part_of(page, places), again)
        waiting |= {places[index]: answer for index, answer in again.items()}
        # The owners' labels were stored when the chunk was first judged.
        return self._judge.store(judged._replace(labels=[], is_addition=True)), waiting

    def _end(self, job_key: str) -> None:
        with self._writer.transaction() as session:
            jobs = runs.jobs_of(session, self._writer.run.id)
            end_jobs(session, self._writer.run.id, [e for e in jobs if e.job_key == job_key])
