"""Finds the objects whose creation, update or deletion sets off a rule. Nothing here writes.

As in Kyverno, neither a change of status nor one of backscan's own writes is such an update.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.digests import digest_of
from backscan.errors import EvaluationError, ListingExpiredError
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, Ref, ref_of
from backscan.policies.compiled import Subject
from backscan.policies.generation_rule import GenerationRule
from backscan.policies.needed_kinds import selected_types
from backscan.policies.plan_rule import PlanRule
from backscan.policies.roles import DocumentKey
from backscan.policies.triggering import CREATE, UPDATE, triggered_by
from backscan_models.db.connection import Database
from backscan_models.queries.documents import documents_for
from backscan_models.runs import trigger_objects
from backscan_models.runs.trigger_objects import Known, Name
from backscan_models.runs.watches import WatchKey
from backscan_models.tables import ClusterRow, now
from backscan_tasks.policy_store.selection import Selection

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

# How far back a kind's first listing looks for objects that are newer than its policy.
_JUST_CREATED = timedelta(minutes=1)


class _Rule(NamedTuple):
    operation: str
    policy: DocumentKey
    rule: PlanRule


class TriggerKind(NamedTuple):
    key: WatchKey
    type: ResourceType
    rules: list[_Rule]


@dataclass(slots=True)
class SeenTriggers:
    resource_version: str = ""
    was_listed: bool = False
    # What is to be remembered of them. None for those that are gone.
    objects: dict[Name, Known | None] = field(default_factory=dict)
    # By operation: each trigger, and the policies that it sets off.
    fired: dict[str, dict[Ref, set[DocumentKey]]] = field(default_factory=lambda: defaultdict(dict))


class _Version(NamedTuple):
    known: Known
    resource_version: str


def trigger_kinds(selection: Selection, catalog: Catalog) -> list[TriggerKind]:
    by_type: dict[ResourceType, list[_Rule]] = defaultdict(list)
    for key, policy in selection.compiled.policies.items():
        for operation in (CREATE, UPDATE):
            for rule in policy.trigger_rules(operation):
                types = {e for k in rule.triggers for e in selected_types(k.matches, catalog)}
                for each in (e for e in types if e.namespaced or not key.namespace):
                    by_type[each].append(_Rule(operation, key, rule))
    kinds = []
    for each, rules in by_type.items():
        homes = {rule.policy.namespace for rule in rules}
        scope = homes.pop() if len(homes) == 1 else ""
        watch = WatchKey(each.api_version, each.kind, scope, is_for_triggers=True)
        kinds.append(TriggerKind(watch, each, rules))
    return kinds


class TriggerFinder:
    """For one kind, in one catch-up. Its methods raise ClusterError."""

    def __init__(
        self, database: Database, row: ClusterRow, lookups: Lookups, kind: TriggerKind
    ) -> None:
        self._database, self._row, self._lookups, self.kind = database, row, lookups, kind
        self._seen = SeenTriggers()
        self._deleted: dict[Name, bytes] = {}

    def watch(self, cluster: "LiveCluster", resource_version: str) -> SeenTriggers:
        """Raises ListingExpiredError if the kind must be listed instead."""
        changes = cluster.changes_since(self.kind.type, self.kind.key.namespace, resource_version)
        self._seen.resource_version = changes.resource_version
        self._deleted = changes.deleted
        if changes.objects:
            self._follow(changes.objects, self._known(list(changes.objects)))
        return self._seen

    def compare(self, cluster: "LiveCluster", *, is_first: bool) -> SeenTriggers:
        """Compares the objects with what is remembered. At first nothing is."""
        versions: list[str] = []
        unseen, since = self._known(None), self._first_moment() if is_first else ""
        place = self.kind.type, self.kind.key.namespace
        for page in cluster.pages(*place, on_version=versions.append):
            objects: dict[Name, list[bytes]] = {}
            known: dict[Name, Known] = {}
            for text in page:
                resource = msgspec.json.decode(text)
                name = ref_of(resource)[2:]
                earlier = unseen.pop(name, None)
                if is_first and (resource["metadata"].get("creationTimestamp") or "") < since:
                    self._seen.objects[name] = self._version(resource).known
                else:
                    objects[name] = [text]
                    known |= {name: earlier} if earlier and not is_first else {}
            self._follow(objects, known)
        self._follow({name: [] for name in unseen}, {} if is_first else unseen)
        if not versions[0]:
            raise ListingExpiredError(f"a listing of {self.kind.type} has no resourceVersion")
        self._seen.resource_version, self._seen.was_listed = versions[0], True
        return self._seen

    def _known(self, names: Sequence[Name] | None) -> dict[Name, Known]:
        with self._database.reading() as session:
            return trigger_objects.known_objects(session, self._row.id, self.kind.key, names)

    def _first_moment(self) -> str:
        """So that an object which follows its policy at once is not taken for an existing one."""
        with self._database.reading() as session:
            rows = documents_for(session, self._row.name)
        stored = (rows[each.policy].created_at for each in self.kind.rules if each.policy in rows)
        moment: datetime = max(min(stored, default=now()), now() - _JUST_CREATED)
        # Creation times are cut to the second, and an existing object must not count.
        return f"{moment + timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"

    def _follow(self, objects: Mapping[Name, Sequence[bytes]], known: Mapping[Name, Known]) -> None:
        """Each name has its object's successive versions, or none if that is gone."""
        histories = {
            name: [self._version(msgspec.json.decode(each)) for each in texts]
            for name, texts in objects.items()
        }
        with self._database.reading() as session:
            uids = {history[-1].known.uid for history in histories.values() if history}
            own = trigger_objects.own_writes(session, uids)
            in_flight = trigger_objects.being_written(session, self._row.id, self.kind.type.kind)
        for name, history in histories.items():
            earlier = known.get(name)
            if not history:
                self._seen.objects[name] = None
                self._fire_on_deletion(name, earlier)
                continue
            if history[-1].known != earlier:
                self._seen.objects[name] = history[-1].known
            if name not in in_flight and (operations := set(_operations(earlier, history, own))):
                self._fire(msgspec.json.decode(objects[name][-1]), operations)

    def _version(self, resource: Json) -> _Version:
        metadata = dict(resource["metadata"])
        version = metadata.pop("resourceVersion", "")
        content = resource | {"metadata": metadata, "status": None}
        # Even a digest of a Secret would let its values be guessed.
        digest = version if self.kind.type.is_secret else digest_of(content)
        return _Version(Known(metadata.get("uid", ""), digest), version)

    def _fire(self, resource: Json, operations: set[str]) -> None:
        if resource["metadata"].get("deletionTimestamp"):
            return
        ref, fired = ref_of(resource), set()
        for operation, policy, rule in self.kind.rules:
            # What a creation has set off already sees the update that followed it.
            if operation not in operations or (policy, rule.name) in fired:
                continue
            with triggered_by(operation):
                if _may_select(rule, Subject(resource, ref, self.kind.type, self._lookups)):
                    fired.add((policy, rule.name))
                    self._seen.fired[operation].setdefault(ref, set()).add(policy)

    def _fire_on_deletion(self, name: Name, earlier: Known | None) -> None:
        """What a synchronizing rule has made for it may now be an orphan."""
        ref = Ref(self.kind.type.api_version, self.kind.type.kind, *name)
        for operation, policy, rule in self.kind.rules if earlier else ():
            is_synchronized = isinstance(rule, GenerationRule) and rule.synchronize
            is_own = operation == CREATE and policy.namespace in ("", ref.namespace)
            if is_synchronized and is_own and self._may_have_selected(rule, ref):
                self._seen.fired[operation].setdefault(ref, set()).add(policy)

    def _may_have_selected(self, rule: PlanRule, ref: Ref) -> bool:
        """A plan lists whole kinds to prove an orphan, which not every deletion is worth."""
        if (text := self._deleted.get(ref[2:])) is None:
            return True
        subject = Subject(msgspec.json.decode(text), ref, self.kind.type, self._lookups)
        label_reads = self._lookups.label_reads
        # Its namespace's labels may have gone with it.
        return _may_select(rule, subject) or self._lookups.label_reads != label_reads


def _operations(
    earlier: Known | None, history: Sequence[_Version], own: set[tuple[str, str]]
) -> Iterator[str]:
    for known, version in history:
        if known != earlier and (known.uid, version) not in own:
            yield UPDATE if earlier and earlier.uid == known.uid else CREATE
        earlier = known


def _may_select(rule: PlanRule, subject: Subject) -> bool:
    """Where it cannot tell, the plan will say why."""
    try:
        return rule.selects(subject)
    except EvaluationError:
        return True
