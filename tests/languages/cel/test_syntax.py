import pytest
from hypothesis import given, settings, strategies as st

from backscan import limits
from backscan.errors import EvaluationError, ExpressionSyntaxError
from backscan.languages.cel.program import compile_expression
from tests.support.expressions import assert_gives, evaluate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0x1F + 010", 41),
        ("-9223372036854775808", -(2**63)),
        ("[.5, 1e3, -2.5E-1]", [0.5, 1000.0, -0.25]),
        ("type(7u) == uint", True),
        (r"'\a\x41\101\u00e9\U0001F600\?'", "\aAAé😀?"),
        (r"b'\xff\377é'", b"\xff\xff\xc3\xa9"),
        (r"r'a\' + R'\d'", "a\\\\d"),
        (r"br'\n'", b"\\n"),
        ("'''it's\r\n\"so\"'''", 'it\'s\n"so"'),
        ("1 + // a comment\n 2 // another", 3),
        ("'http://a' // not the first slashes", "http://a"),
        ("[1, 2,].size() + {'a': 1,}.size()", 3),
        ("1 + 2 * 3 - 4 % 3", 6),
        ("10 - 3 - 2", 5),
        ("1 -1", 0),
        ("--3", 3),
        ("!!true", True),
        ("true || false && false", True),
        ("1 < 2 == true", True),
        ("false ? 1 : false ? 2 : 3", 3),
        ("true ?.5 : 1.0", 0.5),
        ("true ?[1] : [2]", [1]),
        ("[1].all(inner, inner in [1])", True),
        ("{'namespace': 1}.namespace", 1),
        ("object.metadata.labels.`app.kubernetes.io/name`", "shop"),
        (".object.metadata.name", "cart"),
        ("[2-1, 2 - -1, [2][0]-1, 2.5-1.0]", [1, 3, 1, 1.5]),
        ("[1].all(trueish, [2].all(nullable, trueish < nullable))", True),
        ("[?optional.none(), ?{?'a': optional.of(1)}[?'a']]", [1]),
        ("rb'\\n'", b"\\n"),
    ],
)
def test_reads(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "1:1: expected a value, found the end"),
        ("a &&\n  )", "2:3: expected a value, found ')'"),
        ("a inner", "expected an operator, found 'inner'"),
        ("a = 1", "expected an operator, found '='"),
        ("'open", "a string that is not closed"),
        ("'two\nlines'", "a string that is not closed"),
        (r"'\d'", r"invalid escape \d"),
        (r"'\ud800'", "invalid escape"),
        (r"b'\u0041'", "invalid escape"),
        ("9223372036854775808", "out of range"),
        ("18446744073709551616u", "out of range"),
        ("1e999", "out of range"),
        ("namespace == 'a'", "reserved identifier: namespace"),
        ("f(1,)", "expected a value"),
        ("[1 2]", "expected ',' or ']'"),
        ("a.", "expected a field name"),
        ("a ? b", "1:6: expected ':', found the end"),
        ("(a", "expected ')'"),
        ("{a: 1 b", "expected ',' or '}'"),
        ("f(){}", "1:4: expected an operator, found '{'"),
        ("a # b", "1:3: expected an operator, found '#'"),
        ("'" + "\\n" * 5000, "a string that is not closed"),
        ("has(a)", "has() takes a field selection"),
        ("has(a['b'])", "has() takes a field selection"),
        ("[1].all(a.b, true)", "must be a simple name"),
        ("[1].all(a, a, true)", "must have different names"),
    ],
)
def test_refuses(text, problem):
    with pytest.raises(ExpressionSyntaxError) as raised:
        compile_expression(text)
    assert problem in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("(" * 5000 + "1" + ")" * 5000, id="parentheses"),
        pytest.param("[" * 5000 + "]" * 5000, id="lists"),
        pytest.param("1" + "+1" * 5000, id="sums"),
        pytest.param("a" + "[0]" * 5000, id="indexes"),
        pytest.param("a" + ".map(x, x)" * 5000, id="macros"),
        pytest.param("a ? b : " * 5000 + "c", id="choices"),
        pytest.param("9" * 5000, id="digits"),
        pytest.param(" " * limits.EXPRESSION_CHARACTERS + "1", id="length"),
    ],
)
def test_refuses_what_is_too_large(text):
    with pytest.raises(ExpressionSyntaxError):
        compile_expression(text)


def test_long_expressions_of_real_shapes_are_within_the_limits():
    assert evaluate("false || " * 5000 + "true") is True
    assert evaluate("'a' + " * 200 + "'a'") == "a" * 201
    assert evaluate("(" * 100 + "1" + ")" * 100) == 1


PIECES = [
    *"()[]{}.,:?!-+<'\"`\\ 1ua",
    "&&",
    " in ",
    "has",
    ".all",
    ".?",
    "0x",
    "e9",
    "b'",
    "Object",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_means_the_same_in_parentheses(text):
    plain = outcome(text)
    assert plain is ExpressionSyntaxError or outcome(f"({text}\n)") == plain


def outcome(text):
    try:
        return evaluate(text, a={"a": [1]})
    except (ExpressionSyntaxError, EvaluationError) as error:
        return type(error)
