import pytest

from tests.support.expressions import assert_fails, assert_gives

NOON = "timestamp('2024-02-29T12:30:15.25Z')"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("['né'.charAt(1), 'né'.charAt(2)]", ["é", ""]),
        ("['aba'.indexOf('a', 1), 'aba'.indexOf('a', 9), 'aba'.lastIndexOf('a', 1)]", [2, -1, 0]),
        ("['Aé'.upperAscii(), 'AÉ'.lowerAscii(), 'ab'.reverse()]", ["Aé", "aÉ", "ba"]),
        (
            "['abc'.substring(1), 'abc'.substring(0, 0), 'aaa'.replace('a', 'b', 2)]",
            ["bc", "", "bba"],
        ),
        ("['a,b,c'.split(',', 2), 'a,b'.split(',', 0)]", [["a", "b,c"], []]),
        ("['abc'.split('', 2), ''.split(''), ''.split(',')]", [["a", "bc"], [], [""]]),
        (r"'\u00a0 a\x1f'.trim()", "a\x1f"),
        ("['a', 'b'].join('-') + strings.quote('\"\\n')", 'a-b"\\"\\n"'),
        ("'%s: %d%%'.format(['a', 5])", "a: 5%"),
        ("'%b %o %x %X'.format([5, 8, 'hi', 255])", "101 10 6869 FF"),
        ("'%.2f %f'.format([1234.5, 2])", "1,234.50 2.000000"),
        ("'%e'.format([1234.5])", "1.234500\N{MULTIPLICATION SIGN}10⁰³"),
        (
            "'%s'.format([['a', 1.5, null, duration('1m')]])",
            '["a", 1.500000, null, duration("60s")]',
        ),
        ("'%s'.format([{'b': true, 'a': b'x'}])", '{"a":b"x", "b":true}'),
        ("[[1, 2, 3].slice(1, 2), [1, 2].reverse(), lists.range(2)]", [[2], [2, 1], [0, 1]]),
        ("[[1, [2, [3]]].flatten(), [[[1]]].flatten(2)]", [[1, 2, [3]], [1]]),
        ("[1, 1.0, true, 'a', 'a', [1], [1u]].distinct()", [1, True, "a", [1]]),
        (
            "[['b', 'a'].sort(), ['bb', 'c', 'a'].sortBy(s, size(s))]",
            [["a", "b"], ["c", "a", "bb"]],
        ),
        ("[sets.contains([1, 'a'], [1.0]), sets.contains([1], [true])]", [True, False]),
        ("[sets.equivalent([1, 1], [1u]), sets.intersects(['a'], ['b'])]", [True, False]),
        ("[math.least(2, 1.5, 3u), math.greatest([1, 4]), math.least(7)]", [1.5, 4, 7]),
        ("[math.ceil(-1.5), math.floor(-1.5), math.round(-2.5)]", [-1.0, -2.0, -3.0]),
        (
            "[math.abs(-2), math.sign(-0.5), math.sqrt(9), math.round(1.256, 2)]",
            [2, -1.0, 3.0, 1.26],
        ),
        ("[math.bitAnd(6, 3), math.bitXor(6, 3), math.bitNot(0)]", [2, 5, -1]),
        ("[math.bitShiftLeft(1, 63), math.bitShiftRight(-1, 63)]", [-(2**63), 1]),
        ("[base64.encode(b'a'), base64.decode('YQ=='), base64.decode('YQ')]", ["YQ==", b"a", b"a"]),
        ("regex.extract('v12', 'v([0-9]+)').value()", "12"),
        ("regex.extractAll('a1 b2', '[a-z]([0-9])')", ["1", "2"]),
        (r"regex.replace('a1 b2', '([a-z])([0-9])', r'\2\1', 1)", "1a b2"),
        (f"string({NOON} + duration('12h'))", "2024-03-01T00:30:15.25Z"),
        (f"string({NOON} - timestamp('2024-02-29T13:30:00+01:00'))", "15.25s"),
        ("string(timestamp('2024-02-29T13:30:00+01:00'))", "2024-02-29T13:30:00+01:00"),
        (f"[{NOON}.getFullYear(), {NOON}.getMonth(), {NOON}.getDayOfYear()]", [2024, 1, 59]),
        (f"[{NOON}.getDate(), {NOON}.getDayOfWeek(), {NOON}.getMilliseconds()]", [29, 4, 250]),
        (f"[{NOON}.getHours('Asia/Tokyo'), {NOON}.getMinutes('-02:30')]", [21, 0]),
        ("[duration('-90m').getHours(), int(timestamp(60))]", [-1, 60]),
    ],
)
def test_values(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("'a'.charAt(2)", "index out of range: 2"),
        ("'abc'.substring(2, 1)", "invalid substring range"),
        ("'abc'.indexOf('a', -1)", "index out of range: -1"),
        ("['a', 1].join()", "no such overload"),
        ("'%s %s'.format([1])", "index 1 out of range"),
        ("'%d'.format([1.5])", "decimal clause cannot be used on double"),
        ("'%z'.format([1])", "unrecognized formatting clause"),
        ("[1].slice(0, 2)", "list is length 1"),
        ("[1, 'a'].sort()", "same type"),
        ("[[1]].sort()", "must be comparable"),
        ("math.least([])", "must not be empty"),
        ("math.greatest(1, true)", "no such overload"),
        ("math.abs(-9223372036854775808)", "integer overflow"),
        ("math.bitShiftLeft(1, -1)", "negative offset"),
        ("base64.decode('YQ=')", "illegal base64"),
        ("regex.extract('a', '(a)(b)')", "more than one capturing group"),
        (r"regex.replace('a', 'a', r'\1')", "invalid replacement string"),
        ("timestamp('2023-02-29T00:00:00Z')", "type conversion error"),
        ("timestamp('9999-12-31T23:59:59Z') + duration('1s')", "timestamp overflow"),
        ("duration('1d')", "type conversion error"),
        (f"{NOON}.getHours('Nowhere/Town')", "unknown time zone"),
    ],
)
def test_errors(text, problem):
    assert_fails(text, problem)
