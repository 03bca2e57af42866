"""What compiled rules are handed, and what the validating ones compile to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from backscan.cluster.catalog import ResourceType
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, Ref, dig
from backscan.policies.admission import current_request
from backscan.results import Verdict
from backscan.values.read_sets import ReadSet


class Subject:
    """An object under evaluation, seen as a CREATE. Nothing may modify `resource`."""

    __slots__ = ("derived", "lookups", "ref", "resource", "type")

    def __init__(
        self, resource: Json, ref: Ref, resource_type: ResourceType, lookups: Lookups
    ) -> None:
        self.resource = resource
        self.ref = ref
        self.type = resource_type
        self.lookups = lookups
        # Values made from the object alone and shared between policies; never a look-up's.
        self.derived: dict[str, Any] = {}


# Gives no verdict for an object that the policy does not select, and `error` where it cannot
# decide. Of the expected errors, only ClusterUnavailableError passes through it.
Judge = Callable[[Subject], Sequence[Verdict]]


class Reading(NamedTuple):
    """What a policy reads of an object. Objects that agree there get the same verdicts.

    That excepts errors, and verdicts for which other objects or the clock were read.
    """

    reads: ReadSet
    # Equal for two kinds only if the same parts of the policy apply to both.
    variant: object
    # What a failure's words may quote besides, or None if that may be anything.
    wording: ReadSet | None


class KindSelector(NamedTuple):
    """Kinds that a rule asks for, as its author wrote them."""

    text: str
    matches: Callable[[ResourceType], bool]
    generated: bool = False


class LeftOut(NamedTuple):
    """A rule that a scan does not run, or with an empty `rule`, the whole policy."""

    rule: str
    reason: str
    # backscan cannot run it. Otherwise no scan is meant to.
    is_unsupported: bool = False


FOR_PLANS = "it changes objects, which is the job of `backscan plan`"


class Caution(NamedTuple):
    """Something that loads, but will probably go wrong when it is reached."""

    field: str
    message: str


class Companions(NamedTuple):
    """The documents that name a policy: its unexpired exceptions and its bindings."""

    exceptions: tuple[Json, ...] = ()
    bindings: tuple[Json, ...] = ()

    @property
    def scan_exceptions(self) -> tuple[Json, ...]:
        if current_request():
            return self.exceptions
        return tuple(e for e in self.exceptions if dig(e, "spec", "background") is not False)


@dataclass(frozen=True, slots=True)
class Validation:
    """What a policy does in a scan."""

    kinds: tuple[KindSelector, ...] = ()
    # Called once per selected type, so that all that depends on the type alone is done by then.
    judge_for: Callable[[ResourceType], Judge] = lambda _type: lambda _subject: ()
    # None, or UnboundedReadError, where the verdicts may rest on any part of the object.
    reading_for: Callable[[ResourceType], Reading | None] = lambda _type: None
    # Each rule's message as written, to show where the real one could quote a Secret.
    plain_messages: dict[str, str] = field(default_factory=dict)
    left_out: tuple[LeftOut, ...] = ()
    cautions: tuple[Caution, ...] = ()
    # The policy's `status.autogen`.
    autogen: Json = field(default_factory=dict)
