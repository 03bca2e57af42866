"""Recognises a change on an object that has moved on, and takes it back.

All of it works from `edits.edits_between(before, after, shape)`.
"""

from copy import deepcopy
from typing import Any, NamedTuple

from backscan.changes.diffs import patch_between
from backscan.changes.edits import (
    ABSENT,
    PathSegment,
    canonical,
    describe_path,
    finest_edits,
    locate,
    value_at,
)
from backscan.cluster.shapes import Shape
from backscan.objects import Json
from backscan.values.equality import json_equal
from backscan.values.quantities import parse_quantity


class Undo(NamedTuple):
    patch: list[Json]
    # Fields that someone has changed since, which the patch leaves alone.
    changed_since: tuple[str, ...]


def same_change(planned: list[Json], recomputed: list[Json], shape: Shape | None) -> bool:
    """Whether both edit the same fields, from the same values to the same values."""
    return _essence(planned, shape) == _essence(recomputed, shape)


def is_applied(edits: list[Json], current: Json, shape: Shape | None) -> bool:
    """Whether the object carries the change, allowing for what a server fills in or rewrites."""
    return all(
        _carries(value_at(current, part["path"]), part)
        for edit in edits
        for part in finest_edits(edit, shape)
    )


def with_stored_values(edits: list[Json], stored: Json) -> list[Json]:
    """The edits with their new values as the server stored them: `stored` is its answer to the
    write. Keep these for `undo_patch`, which would take a default for someone's later edit."""
    kept = []
    for edit in edits:
        value = value_at(stored, edit["path"])
        if value is not ABSENT:
            kept.append(edit | {"new": value})
        elif "old" in edit:
            kept.append({key: part for key, part in edit.items() if key != "new"})
    return kept


def undo_patch(edits: list[Json], current: Json, shape: Shape | None) -> Undo:
    """The patch on `current` that takes back the edits and keeps everyone else's."""
    reverted = deepcopy(current)
    changed_since = []
    # Added elements go first, so that removed ones return to the positions that they had.
    for edit in sorted(edits, key=lambda edit: "old" in edit):
        if not _revert(reverted, edit):
            parts = [part for part in finest_edits(edit, shape) if not _revert(reverted, part)]
            changed_since += [describe_path(part["path"]) for part in parts]
    return Undo(patch_between(current, reverted), tuple(changed_since))


def _essence(edits: list[Json], shape: Shape | None) -> list[str]:
    return sorted(
        canonical({key: value for key, value in part.items() if key != "index"})
        for edit in edits
        for part in finest_edits(edit, shape)
    )


def _carries(found: Any, edit: Json) -> bool:
    if "new" not in edit:
        return found is ABSENT
    return _covers(found, edit["new"]) and not ("old" in edit and _same(found, edit["old"]))


def _covers(found: Any, written: Any) -> bool:
    if found is ABSENT:
        # Servers leave out empty and zero values.
        return not written
    if isinstance(found, dict) and isinstance(written, dict):
        return all(_covers(found.get(key, ABSENT), value) for key, value in written.items())
    if isinstance(found, list) and isinstance(written, list):
        return len(found) == len(written) and all(map(_covers, found, written))
    if json_equal(found, written):
        return True
    quantity = parse_quantity(found) if isinstance(found, str) else None
    return quantity is not None and quantity == parse_quantity(str(written))


def _same(left: Any, right: Any) -> bool:
    return left is right if left is ABSENT or right is ABSENT else json_equal(left, right)


def _revert(resource: Json, edit: Json) -> bool:
    """Puts the old value back in place, unless the field no longer holds the new one."""
    path, old = edit["path"], edit.get("old", ABSENT)
    found = value_at(resource, path)
    if _same(found, old):
        return True
    if not _same(found, edit.get("new", ABSENT)):
        return False
    parent = _parent(resource, path)
    if parent is ABSENT:
        return False
    place = locate(parent, path[-1])
    if old is ABSENT:
        del parent[place]
    elif place is None and isinstance(parent, list):
        parent.insert(edit.get("index", len(parent)), deepcopy(old))
    else:
        parent[path[-1] if place is None else place] = deepcopy(old)
    return True


def _parent(resource: Json, path: list[PathSegment]) -> Any:
    """The container of a field. One that the server dropped for being empty is made again."""
    if len(path) == 1:
        return resource
    kind = dict if isinstance(path[-1], str) else list
    parent = value_at(resource, path[:-1])
    if parent is ABSENT and isinstance(path[-2], str):
        grandparent = _parent(resource, path[:-1])
        if grandparent is not ABSENT:
            parent = grandparent[path[-2]] = kind()
    return parent if isinstance(parent, kind) else ABSENT
