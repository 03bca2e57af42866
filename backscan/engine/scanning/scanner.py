"""Judges objects of one type by several policies, evaluating only what cannot be shared."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import repeat

import msgspec

from backscan.cluster.catalog import ResourceType
from backscan.engine.scanning.answers import (
    NONE_VOLATILE,
    Answer,
    Remembered,
    Ruling,
    SharedAnswers,
    Verdicts,
)
from backscan.engine.scanning.container_names import naming_of
from backscan.engine.scanning.evaluation import Evaluator
from backscan.engine.scanning.gaps import PolicyGaps
from backscan.engine.scanning.policy_keys import PolicyKeys, compile_policy_keys
from backscan.engine.scanning.sharing import Sharing, hold
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, Ref
from backscan.policies.compiled import Reading, Subject
from backscan.policies.policy import Policy
from backscan.results import Outcome, PolicyInfo, Verdict, reportable
from backscan.values.read_sets import ReadSet

_REMEMBERED_ANSWERS = 1024
_REMEMBERED_WORDINGS = 64
# For all of a scanner's policies together.
_REMEMBERED_RULINGS = 50_000
_LONGEST_REMEMBERED_KEY = 1024

_UNREADABLE = (Verdict("", Outcome.ERROR, "the object is nested too deeply or has a bad number"),)
_decode = msgspec.json.Decoder().decode


class Scanner:
    """A `sharing` may be for more policies than these."""

    def __init__(
        self,
        policies: Sequence[Policy],
        resource_type: ResourceType,
        lookups: Lookups,
        gaps: PolicyGaps,
        other_versions: Sequence[ResourceType] = (),
        sharing: Sharing | None = None,
        shared: SharedAnswers | None = None,
    ) -> None:
        self._type, self._lookups = resource_type, lookups
        self._evaluator = Evaluator(policies, resource_type, lookups, gaps, other_versions)
        self._sharing = sharing or Sharing(policies, resource_type)
        self._shared = shared or SharedAnswers()
        self._identities = identities = tuple(map(self._sharing.identity, policies))
        self._readings = [*map(self._sharing.reading, policies)]
        self._in_namespaces = {
            position
            for position, reading in enumerate(self._readings)
            if reading and reading.reads.reaches("metadata", "namespace")
        }
        self._rulings = [self._shared.of_policies.setdefault(each, {}) for each in identities]
        self._most_rulings = _REMEMBERED_RULINGS // (len(policies) or 1)
        self._ruling = [
            lru_cache(_REMEMBERED_WORDINGS)(partial(_ruling, policy.info, reading))
            for policy, reading in zip(policies, self._readings, strict=True)
        ]
        self._answer = lru_cache(_REMEMBERED_ANSWERS)(Answer)

    def judge_text(self, text: bytes, ref: Ref, key: bytes = b"") -> Answer:
        """`key` is the sharing's for that text, if the caller has it."""
        key, lookups = key or self._sharing.key(text), self._lookups
        remembered, label_reads = self._shared.of_objects.get(key), lookups.label_reads
        known, is_own = None, False
        if remembered:
            lookups.label_reads += remembered.read_labels
            if (is_own := remembered.identities is self._identities) and remembered.is_whole:
                return remembered.answer
            known = remembered.verdicts_of(self._identities)
        if known is not None and None not in known:
            answer = shared = self._answer(tuple(known), NONE_VOLATILE)
        else:
            try:
                resource = _decode(text)
            except (RecursionError, msgspec.DecodeError):
                return Answer((_UNREADABLE,) * len(self._identities))
            answer, shared = self._judge(resource, ref, known)
        if not is_own:
            read_labels = lookups.label_reads != label_reads
            news = Remembered(self._identities, shared, shared is answer, read_labels)
            self._shared.remember(key, news)
        return answer

    def judge(self, resource: Json, ref: Ref) -> Answer:
        return self._judge(resource, ref, None)[0]

    @cached_property
    def _policy_keys(self) -> PolicyKeys | None:
        if not any(self._readings):
            return None
        return compile_policy_keys([each.reads if each else ReadSet() for each in self._readings])

    def _judge(
        self, resource: Json, ref: Ref, verdicts: list[Verdicts | None] | None
    ) -> tuple[Answer, Answer]:
        """Fills the gaps in the verdicts. The second answer has only what may be shared."""
        keys = None
        if verdicts is None:
            keys = self._keys_of(resource)
            verdicts = [
                ruling and (ruling.naming(resource) if ruling.naming else ruling.verdicts)
                for ruling in map(dict.get, self._rulings, keys or repeat(b""))
            ]
        pending = [position for position, each in enumerate(verdicts) if each is None]
        lookups, label_reads = self._lookups, self._lookups.label_reads
        subject = Subject(resource, ref, self._type, lookups)
        evaluated, volatile = self._evaluator.evaluate(subject, pending)
        # A kept ruling would not tell that it rests on the namespace's labels.
        unkept = volatile if lookups.label_reads == label_reads else volatile | self._in_namespaces
        unshared = []
        for position, said in zip(pending, evaluated, strict=True):
            if said is None:
                unshared.append(position)
                continue
            said, naming, is_shared, is_kept = ruling = self._ruling[position](said)
            verdicts[position] = naming(resource) if naming else said
            if not is_shared or position in volatile:
                unshared.append(position)
            elif keys and is_kept and position not in unkept:
                self._keep(self._rulings[position], keys[position], ruling)
        answer = self._answer(tuple(verdicts), volatile)
        for position in unshared:
            verdicts[position] = None
        return answer, Answer(tuple(verdicts)) if unshared else answer

    def _keys_of(self, resource: Json) -> list[bytes] | None:
        try:
            return self._policy_keys(resource) if self._policy_keys else None
        except (OverflowError, RecursionError):
            return None

    def _keep(self, rulings: dict[bytes, Ruling], key: bytes, ruling: Ruling) -> None:
        if len(rulings) >= self._most_rulings:
            rulings.clear()
        if len(key) <= _LONGEST_REMEMBERED_KEY:
            rulings[key] = ruling


def _ruling(policy: PolicyInfo, reading: Reading | None, verdicts: Verdicts) -> Ruling:
    reported = tuple([reportable(policy, each) for each in verdicts])
    if reading is None:
        return Ruling(reported, naming_of(reported), False, False)
    wording = reading.wording
    is_shared = hold(reported, is_worded=wording is not None)
    is_kept = hold(reported, is_worded=wording is not None and wording.is_empty)
    return Ruling(reported, naming_of(reported), is_shared, is_kept)
