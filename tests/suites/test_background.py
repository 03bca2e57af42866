"""Generated objects and deletions."""

from tests.support.suites import cel, classic, expect, holding, outcomes, pod, thing

SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "settings"}


def test_generated_objects_are_compared_both_ways(run_suite):
    right = thing(
        "ConfigMap", "settings", {"app.kubernetes.io/managed-by": "kyverno"}, data={"a": "b"}
    )
    files = {
        "right": [right],
        "wrong": [right | {"data": {"a": "c"}}],
        "more": [right, thing("ConfigMap", "other")],
    }
    policy = classic(generate=SETTINGS | {"data": {"data": {"a": "{{ given }}"}}})
    result = run_suite(
        [policy],
        [pod()],
        [*(expect("pass", generatedResource=f"{name}.yaml") for name in files), expect("skip")],
        files=files,
        values={"policies": [{"name": "p", "rules": [{"name": "r", "values": {"given": "b"}}]}]},
    )
    assert holding(result) == [True, False, False, False]
    assert "-  a: c\n+  a: b" in result.cases[1].diff
    assert "ConfigMap default/other is not generated" in result.cases[2].reason


def test_a_clone_of_a_secret_is_compared_and_not_shown(run_suite):
    clone = SETTINGS | {"kind": "Secret", "clone": {"namespace": "default", "name": "source"}}
    files = {
        "source": [thing("Secret", "source", data={"k": "aHVudGVyMg"})],
        "right": [thing("Secret", "settings", data={"k": "aHVudGVyMg"})],
        "wrong": [thing("Secret", "settings", data={"k": "b3RoZXI"})],
    }
    expected = [
        expect("pass", cloneSourceResource="source.yaml", generatedResource=f"{name}.yaml")
        for name in ("right", "wrong")
    ]
    result = run_suite([classic(generate=clone)], [pod()], expected, files=files)
    assert holding(result) == [True, False]
    assert not any(value in repr(result) for value in ("aHVudGVyMg", "b3RoZXI"))


def test_a_deletion_passes_and_a_spared_object_fails(run_suite):
    conditions = [{"name": "old", "expression": "object.metadata.name == 'cart'"}]
    policy = cel(kind="DeletingPolicy", schedule="0 * * * *", conditions=conditions)
    result = run_suite([policy], [pod(), pod("till")], [expect("pass", "cart", "till")])
    assert outcomes(result) == ["pass", "fail"]
