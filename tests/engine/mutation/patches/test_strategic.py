from copy import deepcopy

import pytest

from backscan.cluster.shapes import Shape
from backscan.engine.mutation.patches.anchors import resolve_anchors
from backscan.engine.mutation.patches.strategic import strategic_merge
from backscan.errors import EvaluationError
from tests.support.kinds import POD_SHAPE
from tests.support.samples import parsed

TWO = "containers: [{name: a, image: 'a:latest'}, {name: b, image: 'b:1'}]"
UNCHANGED = None


def merged(spec, patch, shape=POD_SHAPE):
    resource, patch = {"spec": parsed(spec)}, {"spec": parsed(patch)}
    given = deepcopy((resource, patch))
    result = strategic_merge(resource, resolve_anchors(patch, resource, shape), shape)
    assert (resource, patch) == given
    return result["spec"]


MERGES = {
    "maps-merge": ("os: {a: 1}", "os: {b: 2}", "os: {a: 1, b: 2}"),
    "null-removes": ("{a: 1, b: 2}", "a: null", "b: 2"),
    "null-still-makes-parents": ("a: 1", "os: {name: null}", "{a: 1, os: {}}"),
    "empty-mapping-is-written": ("a: 1", "affinity: {}", "{a: 1, affinity: {}}"),
    "empty-mapping-keeps-what-is-there": ("os: {a: 1}", "os: {}", UNCHANGED),
    "empty-mappings-in-a-list": (
        "a: 1",
        "x: [{}, {from: [{s: {}}]}]",
        "{a: 1, x: [{}, {from: [{s: {}}]}]}",
    ),
    "strings-stay-strings": (
        "{a: x, b: '1', c: 'false', port: '1', d: 1}",
        "{a: 2, b: 0.5, c: true, port: 2, d: '2', e: 3}",
        "{a: '2', b: '0.5', c: 'true', port: '2', d: '2', e: 3}",
    ),
    "number-equal-to-the-string": ("overhead: {cpu: '1'}", "overhead: {cpu: 1}", UNCHANGED),
    "name-or-percentage-gives-way-to-a-number": (
        "{targetPort: http, maxSurge: 25%, metadata: {labels: {port: http}}}",
        "{targetPort: 80, maxSurge: 1, metadata: {labels: {port: 80}}}",
        "{targetPort: 80, maxSurge: 1, metadata: {labels: {port: '80'}}}",
    ),
    "new-elements-go-first": (
        "volumes: [{name: a}]",
        "volumes: [{name: x}, {name: z}]",
        "volumes: [{name: x}, {name: z}, {name: a}]",
    ),
    "patched-elements-keep-their-place": (
        "containers: [{name: a}, {name: b}]",
        "containers: [{name: b, tty: true}]",
        "containers: [{name: a}, {name: b, tty: true}]",
    ),
    "unkeyed-list-is-replaced": (
        "tolerations: [{key: a}]",
        "tolerations: [{key: b}]",
        "tolerations: [{key: b}]",
    ),
    "ports-differ-by-protocol": (
        "containers: [{name: a, ports: [{containerPort: 5, protocol: UDP}, {containerPort: 5}]}]",
        "containers: [{name: a, ports: [{containerPort: 5, name: t}]}]",
        "containers: [{name: a, ports: [{containerPort: 5, protocol: UDP},"
        " {containerPort: 5, name: t}]}]",
    ),
    "second-key-may-be-left-out": (
        "topologySpreadConstraints: [{topologyKey: z, whenUnsatisfiable: DoNotSchedule}]",
        "topologySpreadConstraints: [{topologyKey: z, maxSkew: 2}]",
        "topologySpreadConstraints:"
        " [{topologyKey: z, whenUnsatisfiable: DoNotSchedule, maxSkew: 2}]",
    ),
    "delete-element": (
        "volumes: [{name: a}, {name: b}]",
        "volumes: [{name: a, $patch: delete}, {name: gone, $patch: delete}]",
        "volumes: [{name: b}]",
    ),
    "delete-map": ("{a: 1, os: {b: 2}}", "os: {$patch: delete}", "a: 1"),
    "delete-list": ("{a: 1, volumes: [{name: a}]}", "volumes: [{$patch: delete}]", "a: 1"),
    "replace-map": ("os: {a: 1}", "os: {$patch: replace, b: 2}", "os: {b: 2}"),
    "replace-list": (
        "volumes: [{name: a}]",
        "volumes: [{$patch: replace}, {name: b}]",
        "volumes: [{name: b}]",
    ),
    "retain-keys": ("os: {a: 1, b: 2}", "os: {$retainKeys: [b, c], c: 3}", "os: {b: 2, c: 3}"),
    "delete-values": ("x: [a, b]", "$deleteFromPrimitiveList/x: [a]", "x: [b]"),
    "set-order": (
        "volumes: [{name: a}, {name: b}]",
        "$setElementOrder/volumes: [{name: b}, {name: a}]",
        "volumes: [{name: b}, {name: a}]",
    ),
}

ANCHORS = {
    "add-only-what-is-absent": ("a: null", "{+(a): 1, +(b): 2}", "{a: null, b: 2}"),
    "condition-met": ("priority: 5", "{(priority): '>3', a: 1}", "{priority: 5, a: 1}"),
    "condition-unmet": ("priority: 2", "{(priority): '>3', a: 1}", UNCHANGED),
    "condition-on-absent-field": ("b: 2", "{os: {(name): '*'}, a: 1}", UNCHANGED),
    "scalars-compare-as-text": ("t: true", "{(t): 'true', a: 1}", "{t: true, a: 1}"),
    "pattern-is-never-written": ("os: {a: x}", "{(os): {a: '?*'}, b: 2}", "{os: {a: x}, b: 2}"),
    "condition-picks-elements": (
        TWO,
        "containers: [{(image): '*:latest', tty: true}]",
        "containers: [{name: a, image: 'a:latest', tty: true}, {name: b, image: 'b:1'}]",
    ),
    "no-element-spares-the-rest": (
        "containers: [{name: a}]",
        "{containers: [{(name): z, tty: true}], a: 1}",
        "{containers: [{name: a}], a: 1}",
    ),
    "each-element-is-judged-alone": (
        "containers: [{name: a}, {name: b, tty: false}]",
        "containers: [{(name): '*', +(tty): true}]",
        "containers: [{name: a, tty: true}, {name: b, tty: false}]",
    ),
    "plain-name-narrows": (
        "containers: [{name: a}, {name: b}]",
        "containers: [{name: b, +(tty): true}]",
        "containers: [{name: a}, {name: b, tty: true}]",
    ),
    "name-to-add-narrows": (
        "containers: [{name: a}, {name: b}]",
        "containers: [{+(name): b, +(tty): true}]",
        "containers: [{name: a}, {name: b, tty: true}]",
    ),
    "merge-key-is-carried": (
        "containers: [{name: a, volumeMounts: [{name: v, mountPath: /v}]}]",
        "containers: [{(name): '*', volumeMounts: [{(name): v, readOnly: true}]}]",
        "containers: [{name: a, volumeMounts: [{name: v, mountPath: /v, readOnly: true}]}]",
    ),
    "nameless-element": (
        "x: [{key: a, v: 1}, {key: b}]",
        "x: [{(key): a, w: 2}]",
        "x: [{key: a, v: 1, w: 2}, {key: b}]",
    ),
    "no-element-spares-a-list-without-keys": ("x: [{key: a}]", "x: [{(key): z, w: 2}]", UNCHANGED),
    "plain-values-narrow-a-nameless-default": (
        "x: [{port: 1}, {port: 2}]",
        "x: [{port: 2, +(w): 2}]",
        "x: [{port: 1}, {port: 2, w: 2}]",
    ),
    "plain-elements-join-anchored-ones": (
        "x: [{name: a}, {name: b, v: 1}]",
        "x: [{name: f}, {(name): a, w: 2}, {name: b, w: 3}, {name: l}]",
        "x: [{name: f}, {name: a, w: 2}, {name: b, v: 1, w: 3}, {name: l}]",
    ),
    "nested-lists-without-keys": (
        "x: [{name: a, z: [{k: 1}, {k: 2}]}, {name: b}]",
        "x: [{name: a, z: [{(k): 2, w: 2}]}]",
        "x: [{name: a, z: [{k: 1}, {k: 2, w: 2}]}, {name: b}]",
    ),
    "anchor-deletes-without-a-key": (
        "x: [{key: a}, {key: b}]",
        "x: [{(key): a, $patch: delete}]",
        "x: [{key: b}]",
    ),
    "empty-mapping-if-absent": ("a: 1", "+(affinity): {}", "{a: 1, affinity: {}}"),
    "global-on-empty-list": ("volumes: []", "{volumes: [{<(name): '*'}], a: 1}", UNCHANGED),
    "add-inside-condition": (
        "volumes: [{name: a, emptyDir: {}}, {name: b}]",
        "volumes: [{(emptyDir): {+(sizeLimit): 1Gi}}]",
        "volumes: [{name: a, emptyDir: {sizeLimit: 1Gi}}, {name: b}]",
    ),
    "global-needs-one-element": (
        TWO,
        "{containers: [{<(image): '*:1', tty: true}], a: 1}",
        "{" + TWO + ", a: 1}",
    ),
    "global-unmet": (TWO, "{containers: [{<(image): '*:2'}], a: 1}", UNCHANGED),
    "global-on-absent-list": (TWO, "{volumes: [{<(name): '*'}], a: 1}", UNCHANGED),
    "validation-anchor-is-left-out": ("a: 1", "{=(a): 2, b: 2}", "{a: 1, b: 2}"),
}
CASES = MERGES | ANCHORS


@pytest.mark.parametrize(("spec", "patch", "expected"), CASES.values(), ids=CASES)
def test_merges_into_a_pod(spec, patch, expected):
    assert merged(spec, patch) == parsed(expected or spec)


def test_finalizers_merge_as_a_set():
    patched = strategic_merge(
        *({"metadata": {"finalizers": list(x)}} for x in ("ab", "cb")), POD_SHAPE
    )
    assert patched["metadata"]["finalizers"] == ["c", "a", "b"]


def test_a_custom_resources_list_merges_by_the_keys_in_its_schema():
    shape = Shape(fields={"spec": Shape(fields={"x": Shape(list_type="map", list_keys=("id",))})})
    result = merged("x: [{id: 1, a: 1}, {id: 2}]", "x: [{id: 1, b: 2}]", shape)
    assert result == parsed("x: [{id: 1, a: 1, b: 2}, {id: 2}]")


def test_lists_of_a_kind_without_a_shape_are_replaced():
    assert merged(TWO, "containers: [{name: c}]", None) == {"containers": [{"name": "c"}]}


@pytest.mark.parametrize(
    ("patch", "problem"),
    [
        ("containers: [{image: x}]", "needs its merge key, name"),
        ("containers: {name: a}", "is a list, but the patch has a mapping"),
        ("os: {$patch: erase}", "must be merge, replace or delete"),
        ("tolerations: [{key: a, $patch: delete}]", "has no merge key"),
        ("$retainKeys: a", "must be a list"),
    ],
)
def test_a_patch_that_would_wreck_the_object_is_an_error(patch, problem):
    with pytest.raises(EvaluationError, match=problem):
        merged(TWO, patch)
