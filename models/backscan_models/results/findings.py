"""Opens, carries on and ends findings as an object's results change."""

from collections.abc import Sequence

from sqlmodel import Session

from backscan.results import EXCEPTIONS_PROPERTY
from backscan.violations import extent_of
from backscan_models.db import bulk
from backscan_models.results.object_results import ObjectResults, StoredVerdict
from backscan_models.tables import EarlierVerdict, Finding, Resolution, now


class FindingChanges:
    """Collects the changes of many objects, to write them together."""

    def __init__(self) -> None:
        self._opened: list[tuple[bytes, int]] = []
        self._reworded: list[tuple[int, int]] = []
        self._replaced: list[tuple[int, int]] = []
        self._ended: list[tuple[str, int]] = []

    def follow(
        self,
        key: bytes,
        old: Sequence[tuple[int, StoredVerdict]],
        new: ObjectResults,
        ending: Resolution,
    ) -> bool:
        """`ending` is the resolution of findings whose job no longer speaks of the object.

        False if its findings are as they were.
        """
        unclaimed = list(new.findings)
        changed = [(id, was) for id, was in old if not _take(unclaimed, was, exactly=True)]
        for id, was in changed:
            if successor := _take(unclaimed, was, exactly=False):
                self._reworded.append((successor.id, id))
                if _substance(was) != _substance(successor):
                    self._replaced.append((id, was.id))
            else:
                self._ended.append((_resolution(was, new, ending).value, id))
        self._opened += [(key, each.id) for each in unclaimed]
        return bool(changed or unclaimed)

    def write(self, session: Session, cluster_id: int, run_id: int) -> None:
        stamp = bulk.timestamp(session, now()), run_id
        columns = ("cluster_id", "first_seen", "first_run", "object_key", "verdict_id")
        opened = [(cluster_id, *stamp, *each) for each in self._opened]
        bulk.insert(session, Finding, opened, columns=columns)
        bulk.update(session, Finding, ("verdict_id",), self._reworded)
        bulk.insert(session, EarlierVerdict, [(id, stamp[0], was) for id, was in self._replaced])
        ended = [(*stamp, *each) for each in self._ended]
        bulk.update(session, Finding, ("resolved_at", "resolved_run", "resolution"), ended)


def _substance(stored: StoredVerdict) -> object:
    """A mere change of wording is not worth a row of history."""
    return stored.verdict.outcome, stored.revision.info.severity, extent_of(stored.verdict)


def _take(
    candidates: list[StoredVerdict], was: StoredVerdict, *, exactly: bool
) -> StoredVerdict | None:
    for position, each in enumerate(candidates):
        if each.id == was.id if exactly else each.subject == was.subject:
            return candidates.pop(position)
    return None


def _resolution(was: StoredVerdict, new: ObjectResults, ending: Resolution) -> Resolution:
    entry = new.entries.get(was.revision.job_key)
    if entry is None:
        return ending
    verdicts = [each.verdict for each in entry.stored_verdicts if each.subject == was.subject]
    if any(name == EXCEPTIONS_PROPERTY for verdict in verdicts for name, _ in verdict.properties):
        return Resolution.EXCEPTED
    # An edit of the policy, not of the object, has put the object out of the rule's reach.
    if not verdicts and entry.revision.digest != was.revision.digest:
        return Resolution.POLICY_REMOVED
    return Resolution.FIXED
