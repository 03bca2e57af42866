import pytest

from tests.support.expressions import assert_fails, assert_gives


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[7 / 2, -7 / 2, -7 % 2, 7 % -2]", [3, -3, -1, 1]),
        ("[1.0 / 0.0, -1.0 / 0.0]", [float("inf"), float("-inf")]),
        ("type(2u * 3u) == uint", True),
        ("[[1] + [], [] + [2], 'a' + 'b', b'a' + b'b']", [[1], [2], "ab", b"ab"]),
        ("[1 == 1.0, 1u == 1, [1] == [1.0], {1: 2} == {1u: 2.0}]", [True] * 4),
        ("[1 == true, [0] == [false], {1: 1} == {true: 1}, null == false]", [False] * 4),
        ("[object.spec.priority == true, object.spec.hostNetwork == 0]", [False] * 2),
        ("cel.bind(nan, [0.0 / 0.0], nan == nan)", False),
        ("[1 < 1.5, 2u > -1, false < true, 'a' < 'b', b'a' <= b'a']", [True] * 5),
        ("[1.0 in [1], true in [1], 1 in {true: 0}, [] in ['a']]", [True, False, False, False]),
        ("{1: 'int', true: 'bool'}.map(key, key)", [1, True]),
        ("[{1: 'a'}[1.0], ['a'][0u], {true: 'a'}[true]]", ["a"] * 3),
        ("[int('-12'), int(1.9), int(-1.9), int(3u)]", [-12, 1, -1, 3]),
        ("[double('1e3'), double(2), bool('T')]", [1000.0, 2.0, True]),
        ("[1.0, 0.25, 1e6, 1234567.5].map(n, string(n))", ["1", "0.25", "1e+06", "1.2345675e+06"]),
        ("[size('né'), size(bytes('né')), object.size()]", [2, 3, 2]),
        ("[type(object) == map, type(null) == null_type, type(int) == type]", [True] * 3),
        ("['^a', '^b', '^a'].map(pattern, 'ab'.matches(pattern))", [True, False, True]),
        ("['a'].exists(type, type == 'a')", True),
        ("'a-1'.matches('[0-9]$') && !'a\\n'.matches('a$')", True),
    ],
)
def test_values(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("9223372036854775807 + 1", "integer overflow"),
        ("-9223372036854775808 / -1", "integer overflow"),
        ("-(-9223372036854775808)", "integer overflow"),
        ("0u - 1u", "unsigned integer overflow"),
        ("int(1e19)", "integer overflow"),
        ("1 / 0", "division by zero"),
        ("1 % 0", "modulus by zero"),
        ("1 + 1.0", "no such overload"),
        ("true + 1", "no such overload"),
        ("true < 1", "no such overload"),
        ("null < 1", "no such overload"),
        ("'a' in 'abc'", "no such overload"),
        ("1 ? 2 : 3", "no such overload"),
        ("!0", "no such overload"),
        ("(1).lowerAscii()", "no such overload: lowerAscii(int)"),
        ("1.0 < 0.0 / 0.0", "NaN values cannot be ordered"),
        ("int(' 1')", "type conversion error from 'string' to 'int'"),
        ("string(b'\\xff')", "invalid UTF-8"),
        ("object.spec.volumes", "no such key: volumes"),
        ("object.metadata.annotations.team", "no such key: team"),
        ("object.metadata.__name__", "no such key: __name__"),
        ("object.spec.containers[2]", "index out of bounds: 2"),
        ("object.spec.containers[-1]", "index out of bounds: -1"),
        ("object.spec.containers[true]", "unsupported index type 'bool' in list"),
        ("has(object.spec.containers.name)", "unsupported index type 'string' in list"),
        ("has(object.status.phase)", "no such key: status"),
        ("{1.5: 1}", "unsupported key type"),
        ("{0: 1, 0u: 2}", "repeats a key"),
        ("['(', '('].exists(pattern, 'a'.matches(pattern))", "error parsing regexp"),
        ("'a'.matches('(?=a)')", "error parsing regexp"),
    ],
)
def test_errors(text, problem):
    assert_fails(text, problem)


@pytest.mark.parametrize("broken", ["object.missing", "1 / 0 > 0", "'text'", "unknown()"])
def test_a_deciding_operand_wins_over_an_error_on_either_side(broken):
    assert_gives(f"[{broken} || true, true || {broken}]", [True, True])
    assert_gives(f"[{broken} && false, false && {broken}]", [False, False])
    assert_gives(f"[0, 1].exists(n, n == 0 ? {broken} : true)", True)
    assert_gives(f"[0, 1].all(n, n == 0 ? {broken} : false)", False)
    for text in (f"{broken} || false", f"true && {broken}", f"[1].all(n, {broken})"):
        assert_fails(text, "")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[has(object.spec), has(object.status)]", [True, False]),
        ("[has(object.metadata.annotations), has(object.metadata.annotations.a)]", [True, False]),
        ("object.spec.containers.map(c, c.name)", ["app", "proxy"]),
        ("[1, 2, 3].map(n, n > 1, n * 2)", [4, 6]),
        ("{'a': 1, 'b': 2}.filter(key, key != 'a')", ["b"]),
        ("[[].all(n, false), [].exists(n, true)]", [True, False]),
        ("[[1, 2].exists_one(n, n > 1), [2, 2].exists_one(n, n > 1)]", [True, False]),
        ("[[1, 2]].map(n, n.map(n, n + 1) + n)", [[2, 3, 1, 2]]),
        ("[5, 6].all(i, n, n == i + 5) && {'a': 1}.exists(k, v, k == 'a' && v == 1)", True),
        ("[5, 6].existsOne(i, n, i == 1)", True),
        ("[5, 6].transformList(i, n, i > 0, n + i)", [7]),
        ("{'a': 1, 'b': 2}.transformMap(k, v, v > 1, v * 2)", {"b": 4}),
        ("['a'].transformMap(i, v, v)", {0: "a"}),
        ("{'a': 'b'}.transformMapEntry(k, v, {v: k})", {"b": "a"}),
        ("cel.bind(a, 1, cel.bind(a, a + 1, a) + a)", 3),
        ("cel.bind(unused, 1 / 0, 'fine')", "fine"),
    ],
)
def test_macros(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[1, 0].exists_one(n, 1 / n == 1)", "division by zero"),
        ("[1].filter(n, n)", "no such overload"),
        ("object.metadata.annotations.all(key, true)", "expected iterable type"),
        ("'abc'.all(letter, true)", "expected iterable type"),
        ("[1, 2].transformMapEntry(i, n, {'same': n})", "key same already exists"),
        ("cel.bind(used, 1 / 0, used.field)", "division by zero"),
        ("optional.none().value()", "optional.none() dereference"),
        ("object.status.?phase.orValue('')", "no such key: status"),
        ("[?1]", "non-optional value"),
    ],
)
def test_errors_in_macros_and_optionals(text, problem):
    assert_fails(text, problem)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("object.spec.containers.map(c, c.?securityContext.runAsUser.orValue(0))", [1000, 0]),
        ("object.?status.conditions[0].type.orValue(object.metadata.name)", "cart"),
        ("object.?spec.containers[1].name.value()", "proxy"),
        ("object.metadata.labels[?'app.kubernetes.io/name'] == optional.of('shop')", True),
        ("object.metadata.?annotations.orValue({})", None),
        ("object.metadata.?annotations.?team.orValue('none')", "none"),
        ("[[1][?0].hasValue(), [1][?1].hasValue()]", [True, False]),
        ("object.metadata.name.orValue('')", "cart"),
        ("optional.of(1).orValue(1 / 0)", 1),
        ("object.?a.or(object.?b).or(optional.of(3)).value()", 3),
        ("[has(object.?status.phase), has(object.?spec.priority)]", [False, True]),
        ("object.?metadata.optMap(m, m.name).value()", "cart"),
        ("object.?metadata.optFlatMap(m, m.?uid) == optional.none()", True),
        ("[0, '', [], {}, null, 1].map(v, optional.ofNonZeroValue(v)).unwrapOpt()", [1]),
        ("[?object.?status, ?object.spec.?priority]", [1]),
        ("{?'a': object.?status, ?'b': optional.of(null)}", {"b": None}),
        ("[[1, 2].first().value(), [1, 2].last().value(), [].first().orValue(0)]", [1, 2, 0]),
    ],
)
def test_optionals(text, expected):
    assert_gives(text, expected)
