import pytest

from backscan.engine.mutation.patches.operations import (
    CEL_JSON_PATCH,
    JSON_6902,
    LEGACY_PATCHES,
    apply_operations,
)
from backscan.errors import EvaluationError
from tests.support.samples import parsed

GIVEN = "{m: {a: 1}, l: [1, 2]}"


def patched(operations, leniency):
    resource = parsed(GIVEN)
    result = apply_operations(resource, parsed(f"[{operations}]"), leniency)
    assert resource == parsed(GIVEN)
    return result


@pytest.mark.parametrize(
    ("leniency", "operations", "changed"),
    [
        (JSON_6902, "{op: add, path: /x/y~1z, value: 1}", "x: {y/z: 1}"),
        (JSON_6902, "{op: add, path: /x/-, value: 1}", "x: [1]"),
        (JSON_6902, "{op: add, path: /x/-1/z/-1, value: 1}", "x: [{z: [1]}]"),
        (JSON_6902, "{op: add, path: /l/2/a, value: 1}", "l: [1, 2, {a: 1}]"),
        (JSON_6902, "{op: add, path: /l/-1, value: 3}", "l: [1, 2, 3]"),
        (JSON_6902, "{op: replace, path: /l/-1, value: 3}", "l: [1, 3]"),
        (JSON_6902, "{op: remove, path: /l/-2}", "l: [2]"),
        (JSON_6902, "{op: remove, path: /x/z}, {op: remove, path: /l/7}", "{}"),
        (JSON_6902, "{op: move, from: /l/0, path: /m/b}", "{m: {a: 1, b: 1}, l: [2]}"),
        (JSON_6902, "{op: copy, from: /m, path: /x}, {op: remove, path: /x/a}", "x: {}"),
        (JSON_6902, "{op: test, path: /x, value: null}, {op: remove, path: /m/a}", "m: {}"),
        (LEGACY_PATCHES, "{op: remove, path: /x}, {op: remove, path: /m/a}", "m: {}"),
        (CEL_JSON_PATCH, "{op: replace, path: /x, value: 1}", "x: 1"),
        (CEL_JSON_PATCH, "{op: remove, path: /m/a}, {op: test, path: /l/0, value: true}", "{}"),
    ],
)
def test_applies_leniently(leniency, operations, changed):
    assert patched(operations, leniency) == parsed(GIVEN) | parsed(changed)


@pytest.mark.parametrize(
    ("leniency", "operations", "problem"),
    [
        (JSON_6902, "{op: replace, path: /x, value: 1}", "missing path: /x"),
        (JSON_6902, "{op: add, path: /l/5, value: 1}", "missing path"),
        (JSON_6902, "{op: add, path: /m/a/b, value: 1}", "missing path"),
        (JSON_6902, "{op: copy, from: /m, path: /x/z}", "missing path"),
        (JSON_6902, "{op: move, from: /m, path: /m/inside}", "missing path"),
        (JSON_6902, "{op: test, path: /m/a, value: 2}", "testing value /m/a failed"),
        (JSON_6902, "{op: add, path: x, value: 1}", "begins with /"),
        (JSON_6902, "{op: add, path: /x}", "needs a value"),
        (JSON_6902, "{op: merge, path: /x}", "needs an op"),
        (LEGACY_PATCHES, "{op: add, path: /x/z, value: 1}", "missing path"),
        (CEL_JSON_PATCH, "{op: add, path: /x/z, value: 1}", "missing path"),
        (CEL_JSON_PATCH, "{op: remove, path: /x}", "missing path"),
    ],
)
def test_refuses(leniency, operations, problem):
    with pytest.raises(EvaluationError, match=problem):
        patched(operations, leniency)


@pytest.mark.usefixtures("capped")
def test_copies_cannot_grow_an_object_without_end():
    doubling = [{"op": "copy", "from": "/m", "path": f"/m/{number}"} for number in range(60)]
    with pytest.raises(EvaluationError, match="too large"):
        apply_operations({"m": {"a": "x" * 10_000}}, doubling, JSON_6902)
