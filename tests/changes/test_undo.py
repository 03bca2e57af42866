import jsonpatch
import pytest

from backscan.changes.edits import edits_between
from backscan.changes.undo import is_applied, same_change, undo_patch, with_stored_values
from tests.support.kinds import POD_SHAPE
from tests.support.samples import parsed


def pod(spec):
    return {"spec": parsed(spec)}


def edits(before, after):
    return edits_between(pod(before), pod(after), POD_SHAPE)


def undone(stored_edits, current):
    undo = undo_patch(stored_edits, pod(current), POD_SHAPE)
    return jsonpatch.apply_patch(pod(current), undo.patch)["spec"], undo.changed_since


def test_an_element_is_found_by_its_key_after_others_have_moved_it():
    change = edits("containers: [{name: a, image: old}]", "containers: [{name: a, image: new}]")
    assert undone(change, "containers: [{name: z}, {name: a, image: new}]") == (
        parsed("containers: [{name: z}, {name: a, image: old}]"),
        (),
    )


def test_a_field_that_has_changed_since_is_reported_and_left():
    change = edits("containers: [{name: a}]", "{containers: [{name: a, image: x}], hostname: h}")
    assert undone(change, "{containers: [{name: a, image: theirs}], hostname: h}") == (
        parsed("containers: [{name: a, image: theirs}]"),
        ("spec.containers[name=a].image",),
    )


def test_defaults_that_the_server_filled_in_are_not_taken_for_later_edits():
    stored = "containers: [{name: side, imagePullPolicy: Always}, {name: a}]"
    change = edits("containers: [{name: a}]", "containers: [{name: side}, {name: a}]")
    assert undone(with_stored_values(change, pod(stored)), stored) == (
        parsed("containers: [{name: a}]"),
        (),
    )


def test_a_mapping_that_the_server_dropped_for_being_empty_comes_back():
    change = edits("nodeSelector: {a: b}", "nodeSelector: {}")
    assert undone(change, "{}") == (parsed("nodeSelector: {a: b}"), ())


@pytest.mark.parametrize(
    ("after", "current", "expected"),
    [
        pytest.param("overhead: {cpu: 0.5}", "overhead: {cpu: 500m}", True, id="normalised"),
        pytest.param("overhead: {cpu: 0.5}", "overhead: {cpu: '1'}", False, id="not-yet"),
        pytest.param("{}", "{}", True, id="removed"),
        pytest.param("{}", "overhead: {cpu: '1'}", False, id="not-yet-removed"),
    ],
)
def test_recognises_an_applied_change(after, current, expected):
    assert is_applied(edits("overhead: {cpu: '1'}", after), pod(current), POD_SHAPE) is expected


def test_a_change_is_the_same_whether_or_not_its_parent_existed():
    planned = edits("{}", "nodeSelector: {a: b}")
    assert same_change(
        planned, edits("nodeSelector: {x: z}", "nodeSelector: {x: z, a: b}"), POD_SHAPE
    )
    assert not same_change(
        planned, edits("nodeSelector: {a: z}", "nodeSelector: {a: b}"), POD_SHAPE
    )
