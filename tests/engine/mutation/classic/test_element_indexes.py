"""In a path, `elementIndex` means that element, whatever has been removed or inserted since."""

import pytest
from hypothesis import given, strategies as st

from tests.support.mutating import classic, manifest, plan
from tests.support.samples import parsed


def loop(listed, *operations, when=None):
    entry = {"list": listed, "patchesJson6902": "\n".join(f"- {each}" for each in operations)}
    condition = {"key": "{{ " + str(when) + " }}", "operator": "Equals", "value": True}
    return entry | ({"preconditions": {"all": [condition]}} if when else {})


def looped(spec, *loops, **mutate):
    resource = manifest("Pod", "shop/web", {"spec": parsed(spec)})
    policy = classic({"mutate": {"foreach": list(loops)} | mutate}, kind="Pod")
    planned = plan(policy, [resource], retrofit=True)
    assert [each for each in planned.results if each.verdict.outcome == "error"] == []
    return (planned.changes[0].after if planned.changes else resource)["spec"]


X = "request.object.spec.x"
REMOVE = "{op: remove, path: '/spec/x/{{elementIndex}}'}"


@given(st.lists(st.sampled_from("abc"), max_size=6), st.sampled_from(["Ascending", "Descending"]))
def test_each_removal_and_insertion_lands_on_its_element(letters, order):
    insert = "{op: add, path: '/spec/x/{{ add(elementIndex, `1`) }}', value: 'n{{elementIndex}}'}"
    entry = loop(X) | {"order": order, "patchesJson6902": ""}
    entry["foreach"] = [
        loop("[element]", REMOVE.replace("Index", "Index0"), when="element == 'a'"),
        loop("[element]", insert.replace("Index", "Index0"), when="element == 'b'"),
    ]
    fates = ({"a": [], "b": ["b", f"n{at}"], "c": ["c"]}[each] for at, each in enumerate(letters))
    assert looped({"x": letters}, entry)["x"] == [each for fate in fates for each in fate]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        pytest.param(loop(f"{X}[?k == 'b']", REMOVE), "x: [{k: a}, {k: c}]", id="filtered-list"),
        pytest.param(
            loop(f"{X}[].k", REMOVE, when="element != 'c'"), "x: [{k: c}]", id="projected"
        ),
        pytest.param(
            loop(X, "{op: add, path: '/spec/z/{{elementIndex}}', value: '{{element.k}}'}"),
            "{x: [{k: a}, {k: b}, {k: c}], z: [a, b, c]}",
            id="another-list",
        ),
    ],
)
def test_the_loops_list_need_not_be_the_patched_one(entry, expected):
    assert looped("x: [{k: a}, {k: b}, {k: c}]", entry) == parsed(expected)


def test_nested_loops_follow_both_lists():
    spec = "x: [{l: [drop, drop]}, {l: [cut, cut, a, cut]}, {l: [b, cut]}]"
    cut = "{op: remove, path: '/spec/x/{{elementIndex0}}/l/{{elementIndex1}}'}"
    inner = [
        loop("element.l", REMOVE.replace("Index", "Index0"), when="element == 'drop'"),
        loop("element.l", cut, when="element == 'cut'"),
    ]
    assert looped(spec, {"list": X, "foreach": inner}) == parsed("x: [{l: [a]}, {l: [b]}]")


@pytest.mark.parametrize("root", ["request.object", "target"])
def test_a_later_entry_follows_what_an_earlier_one_did(root):
    listed, remove = f"{root}.spec.volumes", REMOVE.replace("/x/", "/volumes/")
    targets = {"targets": [{"apiVersion": "v1", "kind": "Pod"}]} if root == "target" else {}
    result = looped(
        "volumes: [{name: a}, {name: b}, {name: c}]",
        loop(listed, remove, when="element.name == 'a'"),
        {"list": "[`1`]", "patchStrategicMerge": parsed("spec: {volumes: [{name: p}, {name: q}]}")},
        loop(listed, remove, when="element.name == 'b'"),
        **targets,
    )
    assert [each["name"] for each in result["volumes"]] == ["p", "q", "c"]
