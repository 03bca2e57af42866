import json
from contextlib import suppress

import jmespath
import pytest
from hypothesis import given, settings, strategies as st

from backscan.errors import EvaluationError, ExpressionSyntaxError
from backscan.languages.jmespath.functions import FUNCTIONS
from backscan.languages.jmespath.query import compile_query
from backscan.limits import EXPRESSION_CHARACTERS, NESTING_DEPTH

DATA = {"a": [{"a": 2, "b": [3, 4]}, {"b": {"a": "x"}}, None, [5]], "b": {"a": [], "b": "y"}}
TOKENS = [*"ab.*[](){}:,|&!@?'\"`\\ 1", "[]", "[?", "||", "==", "-1", "`2`", "length(", "map("]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["", "a", "(", "1Gi", "1e999", "2h", "\xe9", "2024-01-02T03:04:05Z"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=2),
    max_leaves=4,
)
SHARED_SYNTAX = st.recursive(
    st.sampled_from(["a", "b", "@", "'x'", "`2`"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "{}.a",
                "{}.b",
                "{}[0]",
                "{}[*]",
                "{}[]",
                "({})[1:]",
                "{}[?{}]",
                "{} | {}",
                "{} || {}",
                "{} && {}",
                "({})",
                "[{}, {}]",
                "{{a: {}}}",
            ]
        ),
        inner,
        inner,
    ),
)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (" ", "it is empty"),
        ("spec.", "unexpected"),
        ("spec[", "it ends too soon"),
        ("labels.app-name", "at character 11"),
        ("name == `web`", "the literal is not JSON at character 9"),
        ("`NaN`", "the literal is not JSON"),
        (r"'ends in\\'", "Unclosed ' delimiter"),
        pytest.param("a" * (EXPRESSION_CHARACTERS + 1), "longer than", id="too-long"),
        pytest.param("!" * NESTING_DEPTH + "a", "nests deeper", id="deep"),
        pytest.param("(" * 9000 + "a" + ")" * 9000, "nests deeper", id="very-deep"),
        pytest.param("a" + "[]" * 9000, "nests deeper", id="deep-to-the-left"),
        pytest.param("`" + "[" * 200 + "]" * 200 + "`", "not JSON", id="deep-literal"),
    ],
)
def test_bad_syntax_is_refused_with_a_reason(text, reason):
    with pytest.raises(ExpressionSyntaxError, match=reason):
        compile_query(text)


def test_a_long_run_of_one_operator_is_not_deep():
    assert compile_query(" || ".join(["absent"] * 3000 + ["b.b"])).search(DATA) == "y"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("'x'" + " | [@, @]" * 60, id="shared-halves"),
        pytest.param("['x']" + " | [@, @][]" * 60, id="flattening"),
        pytest.param("'xx'" + " | replace_all(@, 'x', @)" * 9, id="replacing"),
        pytest.param("'xx'" + " | join(@, split(@, ''))" * 9, id="joining"),
        pytest.param(f"regex_replace_all('.+', '{'x' * 9000}', '{'$0' * 9000}')", id="expanding"),
        pytest.param(f"split('{'x' * 5000}', '')[*].split('{'x' * 5000}', '')", id="projecting"),
    ],
)
def test_runaway_growth_is_an_error(text):
    with pytest.raises(EvaluationError, match="the expression"):
        compile_query(text).search(DATA)


def test_each_search_has_its_own_budget():
    query, data = compile_query("length(split(@, ''))"), "x" * 2_000_000
    assert [query.search(data) for _ in range(3)] == [len(data)] * 3


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TOKENS), max_size=8).map("".join))
def test_any_text_gives_json_or_an_expected_error(text):
    with suppress(ExpressionSyntaxError, EvaluationError):
        result = compile_query(text).search(DATA)
        assert json.loads(json.dumps(result)) == result


@settings(max_examples=500)
@given(st.sampled_from(sorted(FUNCTIONS)), st.lists(VALUES, min_size=4, max_size=4))
def test_any_arguments_give_json_or_an_expected_error(name, values):
    parameters = enumerate(FUNCTIONS[name].parameters)
    arguments = ["&@" if kind == "expression" else f"[{index}]" for index, kind in parameters]
    with suppress(EvaluationError):
        result = compile_query(f"{name}({', '.join(arguments)})").search(values)
        assert json.loads(json.dumps(result, allow_nan=False)) == result


@settings(max_examples=200)
@given(SHARED_SYNTAX)
def test_outside_the_dialect_the_reference_evaluator_agrees(text):
    assert compile_query(f"[{text}]").search(DATA) == jmespath.search(f"[{text}]", DATA)
