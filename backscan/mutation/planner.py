"""Composes what every rule does to every object into one change per object."""

from collections.abc import Sequence

from backscan.cluster.lookups import Lookups
from backscan.mutation.change import Change, Plan
from backscan.objects import Json, Ref
from backscan.policies.compiled import Policy


class Planner:
    """Finds each object's triggers once, so that any one change is cheap to work out again."""

    def __init__(
        self,
        policies: Sequence[Policy],
        lookups: Lookups,
        *,
        namespace: str = "",
        retrofit: bool = False,
        scheduled_only: bool = False,
    ) -> None:
        pass

    def plan(self) -> Plan:
        raise NotImplementedError

    def replan(self, target: Ref, current: Json) -> Change | None:
        """The change to one object as it is now, or None if the rules leave it alone."""
        raise NotImplementedError


def plan_changes(
    policies: Sequence[Policy],
    lookups: Lookups,
    *,
    namespace: str = "",
    retrofit: bool = False,
    scheduled_only: bool = False,
) -> Plan:
    return Planner(
        policies, lookups, namespace=namespace, retrofit=retrofit, scheduled_only=scheduled_only
    ).plan()
