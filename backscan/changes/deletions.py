"""A deletion as a change: what goes with the object, and whether it can be taken back."""

from collections.abc import Iterable

from backscan.changes.change import Cause, Change
from backscan.changes.dependents import Company, Dependents
from backscan.changes.gitops import GitOps
from backscan.changes.holds import DELETES, SECRET_VALUES, Hold
from backscan.cluster.catalog import ResourceType
from backscan.objects import Json, Ref, dig, ref_of

_RUNS_AGAIN = "it would run again, so it is never created again"
_LOSES_DATA = "its data cannot return, so it is never created again"
# Undo does not create these again, so their bodies are not kept.
NEVER_RESTORED = {
    ("", "Secret"): "a Secret's values are never stored",
    ("", "Pod"): _RUNS_AGAIN,
    ("batch", "Job"): _RUNS_AGAIN,
    ("", "PersistentVolume"): _LOSES_DATA,
    ("", "PersistentVolumeClaim"): _LOSES_DATA,
    ("snapshot.storage.k8s.io", "VolumeSnapshot"): _LOSES_DATA,
    ("snapshot.storage.k8s.io", "VolumeSnapshotContent"): _LOSES_DATA,
}
_CONTAINERS = {
    ("", "Namespace"): "what is in it cannot return",
    ("apiextensions.k8s.io", "CustomResourceDefinition"): "the objects of its kind cannot return",
}
# Others' data lives in these, so undo does not delete one that a plan created.
HOLDS_DATA = frozenset(
    {*_CONTAINERS, *(k for k, why in NEVER_RESTORED.items() if why is _LOSES_DATA)}
)
# Kinds that have no controller to make dependents for them.
_PASSIVE_GROUPS = ("", "networking.k8s.io", "rbac.authorization.k8s.io", "policy")
_ORPHAN_BY_DEFAULT = (("batch", "Job"), ("", "ReplicationController"))
_KINDS_NAMED = 8


class Deletions:
    def __init__(self, dependents: Dependents, gitops: GitOps) -> None:
        self._dependents, self._gitops = dependents, gitops

    def expect(self, refs: Iterable[Ref]) -> None:
        self._dependents.expect(refs)

    def change(
        self,
        served: ResourceType,
        resource: Json,
        causes: tuple[Cause, ...],
        propagation: str,
        *,
        sensitive: bool = False,
    ) -> Change:
        """A `sensitive` object may hold values that came from a Secret."""
        kind, company = (served.group, served.kind), self._dependents.of(resource)
        orphans = kind not in _CONTAINERS and (
            propagation == "Orphan" or (not propagation and kind in _ORPHAN_BY_DEFAULT)
        )
        fate = "it leaves behind, with no owner" if orphans else "it takes with it"
        losses = [
            NEVER_RESTORED.get(kind) or _CONTAINERS.get(kind) or (sensitive and SECRET_VALUES),
            company.kinds and f"{fate}: {_listed(company)}",
        ]
        warnings: list[str] = []
        if company.unread and not any(losses):
            doubt = f"it may own objects that could not be listed: {_first(company.unread)}"
            is_passive = served.group in _PASSIVE_GROUPS and kind not in _ORPHAN_BY_DEFAULT
            (warnings if is_passive else losses).append(doubt)
        if finalizers := dig(resource, "metadata", "finalizers"):
            names = _first(list(map(str, finalizers)))
            warnings.append(f"its finalizers may remove more, which undo cannot restore: {names}")
        reasons = {
            Hold.DELETE: DELETES,
            Hold.GITOPS: self._gitops.reason_to_hold(resource),
            Hold.NO_UNDO: "; ".join(str(each) for each in losses if each),
        }
        return Change(
            resource=ref_of(resource),
            type=served,
            causes=causes,
            before=resource,
            shown_before={} if sensitive or kind in NEVER_RESTORED else resource,
            sensitive=sensitive or served.is_secret,
            propagation=propagation,
            warnings=tuple(warnings),
            holds={hold: reason for hold, reason in reasons.items() if reason},
        )


def may_hold_data(resource: Json, dependents: Dependents) -> bool:
    """Whether it is, or owns, a Namespace, a volume, a claim or a CRD."""
    kind = ref_of(resource).identity[:2]
    if kind in HOLDS_DATA or kind[0] in _PASSIVE_GROUPS:
        return kind in HOLDS_DATA
    owned = dependents.of(resource).kinds
    return any(name in owned for _, name in HOLDS_DATA)


def _listed(company: Company) -> str:
    counted = _first([f"{count:,} {kind}" for kind, count in sorted(company.kinds.items())])
    return f"{counted}, and perhaps {_first(company.unread)}" if company.unread else counted


def _first(names: list[str]) -> str:
    more = len(names) - _KINDS_NAMED
    return ", ".join(names[:_KINDS_NAMED]) + (f" and {more} more" if more > 0 else "")
