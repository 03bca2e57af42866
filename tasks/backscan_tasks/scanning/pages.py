"""Takes one page of a listing through policies and health checks, and into the database."""

from functools import cache
from typing import NamedTuple

import msgspec

from backscan.results import Judgement, Report
from backscan_models.health_rows import Assessment, record_health
from backscan_models.keys import object_key
from backscan_models.lanes import HEALTH_LANE
from backscan_models.ledger import Update
from backscan_models.object_states import read_states
from backscan_models.standing import Standing
from backscan_models.tables import Trigger
from backscan_tasks.scanning.health import HealthAssessor
from backscan_tasks.scanning.parts import Page, Part, identify
from backscan_tasks.scanning.verdicts import Verdicts
from backscan_tasks.scope import RunScope


class Judged(NamedTuple):
    """Holds nothing of the objects but their names."""

    keys: list[bytes]
    updates: list[Update]
    assessments: list[Assessment]
    # Only a command needs these.
    reports: list[Report]


class PageJudge:
    def __init__(self, scope: RunScope, part: Part) -> None:
        self._scope = scope
        self._part = part
        lanes = [lane for lane in part.lanes if lane != HEALTH_LANE]
        self._verdicts = Verdicts(scope, part.type, lanes) if lanes else None

    def judge(self, page: Page) -> Judged:
        scope = self._scope
        names = identify(self._part.type, page)
        judged = Judged([object_key(scope.run.cluster_id, ref) for ref, _ in names], [], [], [])
        if verdicts := self._verdicts:
            with scope.database.reading() as session:
                states = read_states(session, scope.shared, judged.keys)
            verdicts.start_page()
            judgements_of = cache(_judgements) if scope.run.trigger == Trigger.COMMAND else None
            for raw, key, (ref, uid) in zip(page, judged.keys, names, strict=True):
                standing, update = verdicts.judge(raw, key, ref, uid, states.get(key))
                if update:
                    judged.updates.append(update)
                if judgements_of and (judgements := judgements_of(standing)):
                    judged.reports.append(Report(ref, uid, judgements))
        if HEALTH_LANE in self._part.lanes:
            assessor = HealthAssessor(scope.checks, scope.lookups.catalog(), scope.cluster)
            for raw, key, (ref, _) in zip(page, judged.keys, names, strict=True):
                status, message = assessor.assess(msgspec.json.decode(raw))
                judged.assessments.append(Assessment(key, ref, status.value, message))
        return judged


def store(scope: RunScope, judged: Judged) -> None:
    # Gaps go first: results that rest on a refused look-up must never stand in a complete run.
    scope.remark(gaps=scope.lookups.gaps)
    scope.record(judged.updates)
    if judged.assessments:
        with scope.writing() as session:
            record_health(session, scope.run, judged.assessments)


def _judgements(standing: Standing) -> tuple[Judgement, ...]:
    return tuple([each for entry in standing.entries.values() for each in entry.judgements])
