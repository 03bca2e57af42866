"""The creation or the patch that meets a claim, with all that came from a Secret masked."""

from collections.abc import Iterator, Sequence
from typing import Any

from backscan.changes.change import Change
from backscan.changes.diffs import differs, patch_between
from backscan.changes.gitops import GitOps
from backscan.changes.holds import CREATES, SECRET_VALUES, Hold
from backscan.changes.masking import hidden, hidden_alike, hidden_patch
from backscan.engine.generation.claims import Claim
from backscan.engine.generation.drift import synchronized
from backscan.objects import Json, Ref
from backscan.secrets import is_secret, masked


def creation(claim: Claim, triggers: Sequence[Ref]) -> Change:
    claims, after = claim.claims, claim.resource
    shown = after if claim.blind is None else hidden(after, claim.blind, {}, claims.guard.words)
    shown = _concealed(shown)
    again = claims.repeated(claim)
    return Change(
        resource=claim.ref,
        type=claim.downstream.type,
        causes=(claims.cause,),
        after=after,
        shown_after=shown,
        sensitive=shown != after or is_secret(after),
        # A name that is drawn at random would give a new object on every pass.
        settles=again is not None,
        is_volatile=again != after,
        triggers=tuple(triggers),
        holds={Hold.CREATE: CREATES},
    )


def in_line(claim: Claim, current: Json, wanted: Json) -> Json:
    is_clone, rule = claim.downstream.source is not None, claim.claims.rule
    return synchronized(current, wanted, is_clone=is_clone, shares_fields=rule.shares_fields)


def correction(
    claim: Claim, triggers: Sequence[Ref], before: Json, gitops: GitOps
) -> Change | None:
    """None if the object has not drifted."""
    after = in_line(claim, before, claim.resource)
    if not differs(before, after):
        return None
    served, again = claim.downstream.type, claim.claims.repeated(claim)
    patch = shown_patch = patch_between(before, after)
    shown_before, shown_after, sensitive = before, after, False
    if served.is_secret or _may_involve_secret(claim, patch):
        shown_before, shown_after = _hidden_pair(claim, before, after)
        shape = claim.trigger.lookups.cluster.shape(served)
        shown_patch, sensitive = hidden_patch(
            patch, (before, after), (shown_before, shown_after), shape
        )
    reasons = {
        Hold.GITOPS: gitops.reason_to_hold(before),
        Hold.NO_UNDO: SECRET_VALUES if sensitive else "",
    }
    return Change(
        resource=claim.ref,
        type=served,
        causes=(claim.claims.cause,),
        before=before,
        after=after,
        patch=patch,
        shown_before=shown_before,
        shown_after=shown_after,
        shown_patch=shown_patch,
        sensitive=sensitive,
        settles=again is not None and not differs(after, in_line(claim, after, again)),
        triggers=tuple(triggers),
        holds={hold: reason for hold, reason in reasons.items() if reason},
    )


def _may_involve_secret(claim: Claim, patch: list[Json]) -> bool:
    """A value that is removed may have come from a key that a Secret no longer has."""
    if claim.blind != claim.resource:
        return claim.blind is not None
    return claim.downstream.source is None and any(each["op"] == "remove" for each in patch)


def _hidden_pair(claim: Claim, before: Json, after: Json) -> tuple[Json, Json]:
    """Only metadata can be shown: any old value may be one that a Secret once had."""
    blind = claim.resource if claim.blind is None else claim.blind
    keys = {*claim.claims.guard.words, *_keys(before), *_keys(in_line(claim, before, blind))}
    metadata = in_line(claim, before, blind)["metadata"]
    head = {"apiVersion": before["apiVersion"], "kind": before["kind"], "metadata": metadata}
    shown_after = hidden(after, head, {}, keys)
    old_metadata = hidden_alike(before["metadata"], after["metadata"], shown_after["metadata"])
    shown_before = hidden(before, head, {}, keys) | {"metadata": old_metadata}
    return _concealed(shown_before), _concealed(shown_after)


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for each in value.values() if isinstance(value, dict) else value:
        if isinstance(each, dict | list):
            yield from _keys(each)


def _concealed(resource: Json) -> Json:
    return masked(resource) if is_secret(resource) else resource
