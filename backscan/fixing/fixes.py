"""Decides which of a plan's changes go into the files, and says why the others do not."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backscan.changes.change import Change
from backscan.changes.holds import Hold
from backscan.changes.side_effects import UNSETTLED
from backscan.engine.planner import plan_changes
from backscan.fixing.manifest_file import Address, ManifestFile
from backscan.fixing.manifest_tree import ManifestTree
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, Ref
from backscan.policies.policy import Policy
from backscan.results import Outcome, Result


class FileFix(NamedTuple):
    file: ManifestFile
    data: bytes
    objects: list[Ref]


@dataclass(slots=True)
class Fixes:
    files: list[FileFix] = field(default_factory=list)
    # What was not edited or not read, each with its place and the reason.
    gaps: list[str] = field(default_factory=list)
    errors: list[Result] = field(default_factory=list)


def plan_fixes(
    policies: Sequence[Policy], tree: ManifestTree, lookups: Lookups, allowed: Collection[Hold]
) -> Fixes:
    """Writes nothing. `lookups` are over the tree's cluster."""
    plan = plan_changes(policies, lookups, retrofit=True)
    fixes = Fixes(gaps=[*tree.templates, *tree.cluster.gaps, *plan.gaps])
    fixes.errors = [each for each in plan.results if each.verdict.outcome is Outcome.ERROR]

    def decline(ref: Ref, reason: str) -> None:
        file, line = tree.cluster.origin(ref) or ("", 0)
        fixes.gaps.append(f"{file}:{line}: {ref} is not fixed: {reason}")

    by_file: dict[ManifestFile, dict[Address, Change]] = defaultdict(dict)
    for change in plan.changes:
        place = tree.claim(change.resource)
        if isinstance(place, str):
            decline(change.resource, place)
        elif reason := _reason_to_leave(change, policies, lookups, allowed):
            decline(change.resource, reason)
        else:
            by_file[place.file][place.address] = change
    for file in sorted(by_file, key=lambda each: each.source.name):
        changes = by_file[file]
        wanted = {at: _as_written(each.after, file.written(at)) for at, each in changes.items()}
        data, declined = file.edited(wanted)
        for address, reason in declined.items():
            decline(changes.pop(address).resource, reason)
        if data != file.data:
            fixes.files.append(FileFix(file, data, [each.resource for each in changes.values()]))
    return fixes


def _reason_to_leave(
    change: Change, policies: Sequence[Policy], lookups: Lookups, allowed: Collection[Hold]
) -> str:
    """The other holds are about a cluster: here the source is what changes, and Git can undo it."""
    if change.sensitive and not _keeps_to_its_own_values(change, policies, lookups):
        return "it may copy a Secret's values into this file; set the field by hand"
    if not change.settles:
        return f"{UNSETTLED}; give the rule a precondition"
    if Hold.DROPS_DATA in change.holds and Hold.DROPS_DATA not in allowed:
        return f"{change.holds[Hold.DROPS_DATA]}; if that is meant, pass --allow {Hold.DROPS_DATA}"
    return ""


def _keeps_to_its_own_values(change: Change, policies: Sequence[Policy], lookups: Lookups) -> bool:
    """True for a Secret whose rules can have seen no other."""
    aimed = {
        (e.info, rule.name) for e in policies for rule in e.mutation_rules if not rule.in_place
    }
    return change.type.is_secret and not lookups.secret_reads and aimed.isdisjoint(change.causes)


def _as_written(planned: Json, written: Json) -> Json:
    """Without what reading has added, such as a default namespace, and with what it took away."""

    def restored(new: Json, old: Json, *keys: str) -> Json:
        kept = {key: value for key, value in new.items() if key not in keys}
        return kept | {key: old[key] for key in keys if key in old}

    metadata = restored(
        planned["metadata"], written["metadata"], "name", "namespace", "managedFields"
    )
    return restored(planned, written, "apiVersion", "kind") | {"metadata": metadata}
