"""The health checks in force, and which of them judges an object."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from backscan.cluster.catalog import ResourceType
from backscan.errors import PolicyError
from backscan.files.documents import Document
from backscan.health.entries import HealthCheck, read_entries
from backscan.health.kstatus import PodsIn, standard_health
from backscan.health.signals import group_kind
from backscan.health.status import Health
from backscan.objects import Json
from backscan.text import bounded


@dataclass(frozen=True, slots=True)
class HealthChecks:
    """Entries by group and kind. With none, every object gets kstatus's rules."""

    entries: Mapping[tuple[str, str], HealthCheck] = field(default_factory=dict)

    @classmethod
    def compile(cls, documents: Iterable[Document]) -> "HealthChecks":
        """Raises PolicyError."""
        entries: dict[tuple[str, str], HealthCheck] = {}
        for _, entry in entries_in(documents):
            if isinstance(entry, PolicyError):
                raise entry
            entries[entry.group, entry.kind] = entry
        return cls(entries)

    def covers(self, resource_type: ResourceType) -> bool:
        return self._entry_for(resource_type.group, resource_type.kind) is not None

    def assess(self, resource: Json, *, pods_in: PodsIn | None = None) -> Health:
        """`pods_in` lists a namespace's Pods.

        With it, a StatefulSet or ReplicaSet that is in progress fails when one of its Pods has.
        """
        entry = self._entry_for(*group_kind(resource))
        health = entry.assess(resource) if entry else standard_health(resource, pods_in)
        return Health(health.status, bounded(health.message))

    def _entry_for(self, group: str, kind: str) -> HealthCheck | None:
        return self.entries.get((group, kind)) or self.entries.get((group, ""))


def entries_in(
    documents: Iterable[Document],
) -> Iterator[tuple[Document, HealthCheck | PolicyError]]:
    """Documents may repeat an entry, as Kustomizations often do, but may not disagree."""
    earliest: dict[tuple[str, str], tuple[Document, HealthCheck]] = {}
    for document in documents:
        for entry in read_entries(document.body):
            if isinstance(entry, HealthCheck):
                origin, first = earliest.setdefault((entry.group, entry.kind), (document, entry))
                if not first.agrees_with(entry):
                    entry = _disagreement(entry, origin)
            if isinstance(entry, PolicyError):
                entry.file, entry.line = document.file, document.line
            yield document, entry


def _disagreement(entry: HealthCheck, origin: Document) -> PolicyError:
    return PolicyError(
        f"is a duplicate, with other expressions, of the entry for {entry.subject} "
        f"in {origin.place or 'another document'}",
        field=entry.path,
        remedy="keep one, or make them the same",
    )
