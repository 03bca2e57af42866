import jsonpatch

from backscan.changes.diffs import patch_between


def test_a_new_element_ahead_of_an_edited_one_is_added_whole():
    app, sidecar = {"name": "app", "image": "app:1"}, {"name": "mesh", "image": "mesh:1"}
    before, after = {"containers": [app]}, {"containers": [sidecar, app | {"tty": True}]}

    assert patch_between(before, after) == [
        {"op": "add", "path": "/containers/0", "value": sidecar},
        {"op": "add", "path": "/containers/1/tty", "value": True},
    ]
    # The defect that taking named lists apart works around.
    renaming = {"op": "replace", "path": "/containers/0/name", "value": "mesh"}
    assert renaming in jsonpatch.JsonPatch.from_diff(before, after, optimization=False).patch


def test_a_value_is_never_moved_between_fields():
    patch = patch_between({"data": {"a": "x"}, "labels": {}}, {"data": {}, "labels": {"b": "x"}})
    assert sorted(each["op"] for each in patch) == ["add", "remove"]
