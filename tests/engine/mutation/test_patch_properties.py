"""What holds for any object and any patch."""

import json
from contextlib import suppress
from copy import deepcopy

import jsonpatch
from hypothesis import given, strategies as st

from backscan.changes.diffs import patch_between, steps_of
from backscan.changes.edits import ABSENT, canonical, edits_between
from backscan.changes.masking import hidden, hidden_alike, hidden_operation
from backscan.changes.undo import is_applied, same_change, undo_patch, with_stored_values
from backscan.cluster.shapes import Shape
from backscan.engine.mutation.patches.anchors import resolve_anchors
from backscan.engine.mutation.patches.apply_configuration import apply_configuration
from backscan.engine.mutation.patches.effects import Effects
from backscan.engine.mutation.patches.operations import JSON_6902, Leniency, apply_operations
from backscan.engine.mutation.patches.strategic import strategic_merge
from backscan.errors import EvaluationError

KEYED = Shape(merges=True, merge_key="name", list_type="map", list_keys=("name",))
SET = Shape(merges=True, list_type="set")
SHAPE = Shape(fields={"named": KEYED, "set": SET})

scalars = st.sampled_from([0, 1, True, False, "", "x", "z"])
keys = st.sampled_from(["a", "b", "name", "a/b", "~0", "0"])


def trees(keys, leaves):
    values = st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=8,
    )
    return st.dictionaries(keys, values, max_size=3)


anything = trees(keys, scalars | st.none())
elements = st.fixed_dictionaries({"name": st.sampled_from("abcd")}, optional={"v": scalars})
shaped = st.fixed_dictionaries(
    {},
    optional={
        "named": st.lists(elements, max_size=4, unique_by=lambda each: each["name"]),
        "set": st.lists(st.sampled_from("abcd"), max_size=3, unique=True),
        "map": st.dictionaries(keys, scalars, max_size=3),
    },
)
objects = anything | shaped
pointers = st.lists(st.sampled_from(["a", "b", "0", "-1", "-", "7"]), min_size=1, max_size=3).map(
    lambda steps: "/" + "/".join(steps)
)
operations = st.fixed_dictionaries(
    {
        "op": st.sampled_from(["add", "remove", "replace", "move", "copy", "test"]),
        "path": pointers,
        "from": pointers,
        "value": scalars,
    }
)


@given(objects, objects)
def test_a_diff_turns_one_object_into_the_other(before, after):
    patch = patch_between(before, after)
    assert canonical(jsonpatch.apply_patch(before, patch)) == canonical(after)
    assert canonical(apply_operations(before, patch, Leniency())) == canonical(after)
    assert bool(patch) == (canonical(before) != canonical(after))


@given(anything, st.lists(operations, max_size=3))
def test_operations_never_crash_or_modify_their_input(resource, patch):
    given = canonical([resource, patch])
    with suppress(EvaluationError):
        canonical(apply_operations(resource, patch, JSON_6902))
    assert canonical([resource, patch]) == given


@given(objects, trees(st.sampled_from(["a", "(a)", "+(b)", "<(name)", "named", "$patch"]), scalars))
def test_a_merge_never_crashes_or_writes_an_anchor(resource, patch):
    given = canonical([resource, patch])
    with suppress(EvaluationError):
        text = canonical(strategic_merge(resource, resolve_anchors(patch, resource, SHAPE), SHAPE))
        assert "$patch" not in text
        assert "(" not in text
    assert canonical([resource, patch]) == given


@given(shaped, shaped, st.sampled_from([strategic_merge, apply_configuration]))
def test_a_merge_is_idempotent_and_loses_no_element(resource, patch, merge):
    once = merge(resource, patch, SHAPE)
    assert merge(once, patch, SHAPE) is once
    old, named, new = (
        [e["name"] for e in each.get("named", [])] for each in (resource, patch, once)
    )
    assert sorted(new) == sorted({*old, *named})
    stable = set(old) if merge is strategic_merge else set(old) - set(named)
    assert [name for name in new if name in stable] == [name for name in old if name in stable]


def assert_keeps_the_unnamed(old, patch, new):
    """`patch` has only the anchors (name) and +(key), and no null or directive."""
    if isinstance(old, dict):
        named = {key: value for key, value in patch.items() if "(" not in key}
        for key, value in old.items():
            if key in named:
                assert_keeps_the_unnamed(value, named[key], new[key])
            else:
                assert new[key] == value
    elif isinstance(old, list):
        survivors = {each["name"]: each for each in new}
        assert len(survivors) == len(new)
        for element in old:
            name = element["name"]
            meant = [each for each in patch if each.get("name", each.get("(name)")) in (name, "*")]
            if not meant:
                assert survivors[name] == element
            assert survivors[name].keys() >= element.keys()
            if len(meant) == 1:
                assert_keeps_the_unnamed(element, meant[0], survivors[name])


def nested(names, fields, depth=2):
    """Mappings whose `named` list has a merge key, and whose `plain` list has none."""
    optional = {key: st.integers(0, 2) for key in fields}
    if depth:
        inner = nested(names, fields, depth - 1)
        element = st.builds(lambda name, rest: dict([name]) | rest, st.sampled_from(names), inner)
        listed = st.lists(element, max_size=3, unique_by=lambda each: next(iter(each.values())))
        optional |= {"map": inner, "named": listed, "plain": listed}
    return st.fixed_dictionaries({}, optional=optional)


NAMES = [("name", each) for each in "abc"]


@given(nested(NAMES, "uv"), nested([*NAMES, ("(name)", "a"), ("(name)", "*")], ["u", "+(v)"]))
def test_a_merge_keeps_all_that_the_patch_does_not_name_or_says_so(resource, patch):
    effects = Effects()
    merged = strategic_merge(resource, resolve_anchors(patch, resource, SHAPE), SHAPE, effects)
    assert "/named" not in effects.dropped
    if not effects.dropped:
        assert_keeps_the_unnamed(resource, patch, merged)


@given(nested(NAMES, "uv"), nested(NAMES, "uv"))
def test_a_diff_of_named_lists_applies_in_order_and_can_be_masked(before, after):
    patch = patch_between(before, after)
    assert jsonpatch.apply_patch(before, patch) == after
    assert [hidden_operation(each, after, after) for each in patch] == patch
    paths = [steps_of(each["path"]) for each in patch]
    positions = [int(steps[1]) for steps in paths if steps[0] == "named" and len(steps) > 1]
    assert positions == sorted(positions)


@given(objects, objects)
def test_undo_restores_the_object_from_stored_edits(before, after):
    edits = json.loads(json.dumps(edits_between(before, after, SHAPE)))
    assert is_applied(edits, after, SHAPE)
    assert same_change(edits, edits_between(before, after, SHAPE), SHAPE)
    undo = undo_patch(with_stored_values(edits, after), after, SHAPE)
    assert undo.changed_since == ()
    assert canonical(jsonpatch.apply_patch(after, undo.patch)) == canonical(before)
    assert undo_patch(edits, before, SHAPE).patch == []


@given(shaped, shaped)
def test_undo_keeps_what_others_added_since(before, after):
    current = deepcopy(after)
    current.setdefault("map", {})["theirs"] = 1
    current.setdefault("named", []).insert(0, {"name": "theirs"})
    undo = undo_patch(edits_between(before, after, SHAPE), current, SHAPE)
    undone = jsonpatch.apply_patch(current, undo.patch)
    assert undone["map"] == before.get("map", {}) | {"theirs": 1}
    assert {"name": "theirs"} in undone["named"]


@given(anything, trees(keys | st.just("hunter2"), scalars | st.just("hunter2")), anything)
def test_nothing_is_shown_that_the_blind_run_lacks(before, after, blind):
    shown = hidden(after, blind, ABSENT, ())
    patch = [hidden_operation(each, after, shown) for each in patch_between(before, after)]
    assert "hunter2" not in json.dumps([shown, patch, hidden_alike(before, after, shown)])
