"""Where two plans for the same objects differ."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from backscan.changes.change import Change, Plan
from backscan.objects import Json, Ref, labels_of
from backscan.reports.comparison_rules import Pairing
from backscan.results import Outcome
from backscan.values.equality import json_equal

# These say which policy and rule made an object, and so differ by design.
_BOOKKEEPING = "generate.kyverno.io/"
_PATHS_NAMED = 3


class PlanDifference(NamedTuple):
    """`text` names fields and never quotes their values."""

    policies: tuple[str, ...]
    resource: Ref
    text: str


def plan_differences(
    old: Plan, new: Plan, pairing: Pairing, shared: Collection[str]
) -> Iterator[PlanDifference]:
    before, after = ({c.resource.identity: c for c in each.changes} for each in (old, new))
    for identity, change in sorted((before | after).items()):
        was, now = before.get(identity), after.get(identity)
        causes = (cause for each in (was, now) if each for cause in each.causes)
        policies = sorted({pairing.name(cause.policy) for cause in causes}.intersection(shared))
        if policies and (text := _difference(was, now)):
            yield PlanDifference(tuple(policies), change.resource, text)
    errors = [
        {
            (pairing.name(r.policy), r.resource)
            for r in each.results
            if r.verdict.outcome is Outcome.ERROR
        }
        for each in (old, new)
    ]
    for name, resource in sorted(errors[0] ^ errors[1]):
        if name in shared:
            side = "old" if (name, resource) in errors[0] else "new"
            yield PlanDifference((name,), resource, f"only the {side} policy errs")


def _difference(was: Change | None, now: Change | None) -> str:
    if not (was and now):
        return f"only the {'old' if was else 'new'} policy changes it"
    paths = list(_differing(_essence(was.after), _essence(now.after), ""))
    return f"the results differ at {', '.join(paths[:_PATHS_NAMED])}" if paths else ""


def _essence(resource: Json) -> Json:
    labels = {k: v for k, v in labels_of(resource).items() if not k.startswith(_BOOKKEEPING)}
    return resource and resource | {"metadata": resource["metadata"] | {"labels": labels}}


def _differing(left: Any, right: Any, path: str) -> Iterator[str]:
    if isinstance(left, dict) and isinstance(right, dict):
        for key in sorted(left.keys() | right.keys()):
            yield from _differing(left.get(key), right.get(key), f"{path}/{key}")
    elif not json_equal(left, right):
        yield path
