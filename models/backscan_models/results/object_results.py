"""What the policies say about one object, in the pieces that the database shares."""

from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import NamedTuple

import msgspec

from backscan.results import FINDING_OUTCOMES, Judgement, Outcome, PolicyInfo, Verdict
from backscan_models.db.keys import hashed_id
from backscan_models.tables.job_keys import job_key_of

_COUNT_BITS = 32
_COUNT_UNITS = {outcome: 1 << (_COUNT_BITS * place) for place, outcome in enumerate(Outcome)}
_verdict_of = attrgetter("verdict")


class Revision:
    """One version of a policy, with its exceptions, as it scans or as it mutates."""

    __slots__ = ("action", "digest", "generation", "id", "info", "job_key", "stored")

    def __init__(
        self, action: str, info: PolicyInfo, digest: str, generation: int | None, stored: bool
    ) -> None:
        self.action = action
        self.info = info
        self.digest = digest
        self.generation = generation
        self.stored = stored
        self.job_key = job_key_of(action, info)
        self.id = hashed_id(msgspec.json.encode([action, info, digest, generation, stored]))


class StoredVerdict(NamedTuple):
    """A verdict of one revision: a row of `verdicts`."""

    id: int
    revision: Revision
    verdict: Verdict

    @classmethod
    def of(cls, revision: Revision, verdict: Verdict) -> "StoredVerdict":
        return cls(hashed_id(msgspec.json.encode((revision.id, verdict))), revision, verdict)

    @property
    def subject(self) -> tuple[str, str]:
        """What a finding is about, whatever its result and message."""
        return self.revision.job_key, self.verdict.rule


class PolicyResults:
    """All that one revision says about an object, which may be nothing."""

    __slots__ = (
        *("basis", "counts", "findings", "judgements"),
        *("reusable", "revision", "shared", "stored_verdicts"),
    )

    def __init__(
        self, revision: Revision, stored_verdicts: Iterable[StoredVerdict], reusable: bool
    ) -> None:
        self.revision = revision
        self.reusable = reusable
        self.stored_verdicts = sorted(stored_verdicts, key=_verdict_of)
        self.findings: list[StoredVerdict] = []
        self.shared: list[StoredVerdict] = []
        self.judgements: list[Judgement] = []
        # All five counts in one integer, so that an object's are added in one step.
        self.counts = 0
        for each in self.stored_verdicts:
            outcome = each.verdict.outcome
            (self.findings if outcome in FINDING_OUTCOMES else self.shared).append(each)
            self.judgements.append((revision.info, each.verdict))
            self.counts += _COUNT_UNITS[outcome]
        self.basis = msgspec.json.encode((revision.id, reusable, [each.id for each in self.shared]))

    @classmethod
    def of(cls, revision: Revision, verdicts: Iterable[Verdict], reusable: bool) -> "PolicyResults":
        return cls(
            revision, [StoredVerdict.of(revision, verdict) for verdict in verdicts], reusable
        )


class ObjectResults:
    """An object's entries by job key. It hashes by identity, so that callers can cache on it."""

    __slots__ = ("entries", "findings", "set_id")

    def __init__(self, entries: Iterable[PolicyResults] = ()) -> None:
        self.entries = {entry.revision.job_key: entry for entry in entries}
        listed = self.entries.values()
        self.findings = [each for entry in listed for each in entry.findings]
        basis = b"".join(sorted([entry.basis for entry in listed]))
        self.set_id = hashed_id(basis) if basis else None

    @property
    def counts(self) -> tuple[int, ...]:
        """In the order of `Outcome`."""
        total = sum([entry.counts for entry in self.entries.values()])
        return tuple([total // unit % (1 << _COUNT_BITS) for unit in _COUNT_UNITS.values()])

    def equals(self, other: "ObjectResults") -> bool:
        if self.set_id != other.set_id:
            return False
        return sorted(each.id for each in self.findings) == sorted(e.id for e in other.findings)

    def merged(
        self,
        news: "ObjectResults",
        *,
        object_changed: bool = False,
        dropped: Collection[str] = (),
        untouchable: Collection[str] = (),
    ) -> "ObjectResults":
        """These results after a run has spoken for some jobs and left others."""
        if not self.entries and not untouchable:
            return news
        entries = {
            job_key: PolicyResults(entry.revision, entry.stored_verdicts, False)
            if object_changed
            else entry
            for job_key, entry in self.entries.items()
            if job_key in untouchable or (job_key not in dropped and job_key not in news.entries)
        }
        entries |= {
            job_key: each for job_key, each in news.entries.items() if job_key not in untouchable
        }
        return ObjectResults(entries.values())


NOTHING = ObjectResults()
