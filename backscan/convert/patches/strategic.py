"""`patchStrategicMerge`."""

from typing import Any, NamedTuple

from backscan.cluster.shapes import Shape
from backscan.convert.checks.patterns import held_against, prepared
from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.field_types import Sort
from backscan.convert.expressions.scope import Scope
from backscan.convert.expressions.syntax import (
    EMPTY_LIST,
    TRUE,
    Cel,
    all_of,
    choice,
    relation,
)
from backscan.convert.expressions.texts import fits_any
from backscan.convert.expressions.values import Value, member, some, tested
from backscan.convert.patches.operations import Place, in_sequence, written
from backscan.engine.classic.anchors import CONDITIONS, Anchor, split_anchor
from backscan.engine.mutation.patches.anchors import MUTATION_ANCHORS, anchors_in
from backscan.objects import Json
from backscan.values.json_text import write_json


class Patch(NamedTuple):
    operations: Cel = EMPTY_LIST
    # The conditional anchors, which hold back the whole patch or one element's.
    holds: Cel = TRUE


class Merge:
    """`knows_lists` is false for a kind whose lists may merge by keys that are not known."""

    def __init__(self, scope: Scope, *, knows_lists: bool) -> None:
        self._scope, self._knows_lists = scope, knows_lists

    def mapping(self, patch: Json, place: Place, shape: Shape | None) -> Patch:
        parts = [self._entry(key, inner, place, shape) for key, inner in patch.items()]
        return Patch(in_sequence(e.operations for e in parts), all_of(*(e.holds for e in parts)))

    def _entry(self, key: str, patch: Any, parent: Place, shape: Shape | None) -> Patch:
        anchor, name = split_anchor(key)
        if name.startswith("$") or "{{" in name or anchor not in (None, *MUTATION_ANCHORS):
            raise DeclinedError(
                f"the key {key} is a directive, or has a variable or a pattern's anchor"
            )
        place, inner = parent.child(name), shape and shape.child(name)
        present = place.value.present
        if anchor in CONDITIONS:
            if isinstance(patch, dict) and any(each.startswith("+(") for each in patch):
                found = self.mapping(patch, place, inner)
                return Patch(found.operations, all_of(present, found.holds))
            wanted = patch if isinstance(patch, dict | list | str) else write_json(patch)
            fits = held_against({f"({name})": prepared(wanted, self._scope)}, parent.value)
            return Patch(holds=fits.passes)
        if anchor is Anchor.ADD_IF_ABSENT:
            return Patch(choice(present, EMPTY_LIST, place.operation("add", self._whole(patch))))
        if patch is None:
            return Patch(place.removed())
        if isinstance(patch, dict):
            found = self.mapping(patch, place, inner)
            ensured = place.ensured({}) if not patch or _creates(patch) else EMPTY_LIST
            return found._replace(operations=in_sequence([ensured, found.operations]))
        if isinstance(patch, list):
            return self._list(patch, place, inner)
        given = self._scope.template(patch)
        if given.sort in (Sort.MAP, Sort.LIST) or place.value.sort in (Sort.MAP, Sort.LIST):
            raise DeclinedError(f"a single value or a variable is merged into {name}")
        is_text = place.value.sort in (Sort.TEXT, Sort.QUANTITY)
        if is_text and given.sort in (Sort.FLAG, Sort.WHOLE, Sort.NUMBER):
            raise DeclinedError(f"{name} is text, and its patch is not; quote it")
        return Patch(place.operation("add", written(given)))

    def _whole(self, patch: Any) -> Cel:
        if set(anchors_in(patch)) - {Anchor.ADD_IF_ABSENT}:
            raise DeclinedError("a condition stands inside what is added")
        return written(self._scope.template(_without_anchors(patch)))

    def _list(self, patch: list[Any], place: Place, shape: Shape | None) -> Patch:
        if any(map(_is_anchored, patch)):
            if patch[1:]:
                raise DeclinedError("an element with anchors has others beside it in its list")
            return self._anchored(patch[0], place, shape or Shape())
        if not self._knows_lists:
            raise DeclinedError("how this kind's lists merge is not known")
        if not (shape and (shape.merges or shape.list_keys)):
            return Patch(place.operation("add", self._whole(patch)))
        key = shape.merge_key
        if (
            not key
            or shape.list_keys[1:]
            or not all(isinstance(e, dict) and key in e for e in patch)
        ):
            raise DeclinedError("only a list that merges by one field is converted")

        def is_same(wanted: Json, element: Value) -> Cel:
            name = written(self._scope.template(wanted[key]))
            return tested(member(element, key), lambda cel: relation(cel, "==", name), False)

        def merged(wanted: Json) -> Cel:
            rest = {name: each for name, each in wanted.items() if name != key}
            return place.each_element(
                lambda each, _: (
                    is_same(wanted, each.value),
                    self.mapping(rest, each, shape.items).operations,
                )
            )

        def added(wanted: Json) -> Cel:
            exists = some(place.value, lambda each: is_same(wanted, each))
            return choice(
                exists, EMPTY_LIST, place.child("0").operation("add", self._whole(wanted))
            )

        # New elements go first, so they are added last, when no index is needed any more.
        return Patch(
            in_sequence([place.ensured([]), *map(merged, patch), *map(added, patch[::-1])])
        )

    def _anchored(self, patch: Json, place: Place, shape: Shape) -> Patch:
        anchors = set(anchors_in(patch))
        if Anchor.GLOBAL in anchors:
            return Patch(
                holds=some(place.value, lambda e: self.mapping(patch, Place(e), None).holds)
            )
        if Anchor.CONDITION not in anchors and not place.value.type.element.requires("name"):
            raise DeclinedError("an element has no condition or name that says which it is for")

        def patched(element: Place, _index: Value) -> tuple[Cel, Cel]:
            found = self.element(patch, element, shape)
            return found.holds, found.operations

        return Patch(place.each_element(patched))

    def element(self, patch: Json, element: Place, shape: Shape) -> Patch:
        """A name that is no condition narrows the patch, and is never written."""
        keys = {"name", shape.merge_key, *shape.list_keys}
        narrowing = [key for key in patch if key.removeprefix("+(").removesuffix(")") in keys]
        found = self.mapping(
            {k: v for k, v in patch.items() if k not in narrowing}, element, shape.items
        )

        def is_meant(key: str) -> Cel:
            wanted, given = (
                self._scope.template(patch[key]),
                member(element.value, split_anchor(key)[1]),
            )
            if not wanted.is_constant or given.sort is not Sort.TEXT:
                raise DeclinedError(
                    f"{key} narrows an element with anchors by a variable or a number"
                )
            return tested(given, lambda cel: fits_any(cel, [str(wanted.otherwise)]), True)

        return found._replace(holds=all_of(*map(is_meant, narrowing), found.holds))


def _is_anchored(element: Any) -> bool:
    return isinstance(element, dict) and any(anchors_in(element))


def _creates(patch: Any) -> bool:
    """Whether anything is left of it where the object has nothing."""
    if isinstance(patch, dict) and patch:
        return any(split_anchor(k)[0] not in CONDITIONS and _creates(v) for k, v in patch.items())
    return not (isinstance(patch, list) and any(map(_is_anchored, patch)))


def _without_anchors(patch: Any) -> Any:
    if isinstance(patch, dict):
        return {split_anchor(k)[1]: _without_anchors(v) for k, v in patch.items() if v is not None}
    return list(map(_without_anchors, patch)) if isinstance(patch, list) else patch
