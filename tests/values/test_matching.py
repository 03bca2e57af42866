from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings, strategies as st

from backscan.errors import EvaluationError, PolicyError
from backscan.policies.fields import Field
from backscan.values.equality import json_equal
from backscan.values.regexes import compile_regex
from backscan.values.selectors import compile_selector
from backscan.values.wildcards import wildcard_match


def expression(operator, *values):
    return {"matchExpressions": [{"key": "tier", "operator": operator, "values": list(values)}]}


@settings(max_examples=300)
@given(st.text("ab.*?", max_size=6), st.text("ab.\n", max_size=6))
def test_wildcards_agree_with_the_shell(pattern, text):
    assert wildcard_match(pattern, text) is fnmatchcase(text, pattern)


def test_brackets_in_a_wildcard_are_plain_text():
    assert wildcard_match("[a]*", "[a]b")
    assert not wildcard_match("[a]*", "ab")


def test_neither_wildcards_nor_regexes_backtrack_without_end():
    assert not wildcard_match("*a" * 40 + "*b", "a" * 5000)
    assert not compile_regex("(a+)+b").search("a" * 5000)


def test_a_regex_must_be_in_the_syntax_of_go():
    with pytest.raises(EvaluationError, match="error parsing regexp"):
        compile_regex("a(?!b)")


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        (1, 1.0, True),
        (1, True, False),
        ([0], [False], False),
        ({"a": [1]}, {"a": [True]}, False),
        ({"a": 1, "b": None}, {"b": None, "a": 1.0}, True),
        ("1", 1, False),
    ],
)
def test_a_boolean_is_no_number(left, right, equal):
    assert json_equal(left, right) is equal


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        (None, ["web", "db", None]),
        ({"matchLabels": {"tier": "web"}}, ["web"]),
        ({"matchLabels": {"tier": "*"}}, []),
        (expression("In", "db"), ["db"]),
        (expression("NotIn", "db"), ["web", None]),
        (expression("Exists"), ["web", "db"]),
        (expression("DoesNotExist"), [None]),
        ({"matchLabels": {"tier": "web"}} | expression("In", "db"), []),
    ],
)
def test_a_selector_picks_by_label(selector, selected):
    selects = compile_selector(Field(selector))
    assert [t for t in ("web", "db", None) if selects({"tier": t} if t else {})] == selected


def test_a_selector_takes_wildcards_when_asked():
    selects = compile_selector(Field({"matchLabels": {"shop/*": "w?b"}}), wildcards=True)
    assert selects({"shop/tier": "web"})
    assert not selects({"tier": "web"})


@pytest.mark.parametrize(
    ("selector", "field"),
    [
        ({"matchLabel": {}}, "matchLabel"),
        (expression("Equals", "a"), "matchExpressions[0].operator"),
        (expression("In"), "matchExpressions[0].values"),
        (expression("Exists", "a"), "matchExpressions[0].values"),
    ],
)
def test_a_bad_selector_is_refused_by_field(selector, field):
    with pytest.raises(PolicyError) as raised:
        compile_selector(Field(selector))
    assert raised.value.field == field
