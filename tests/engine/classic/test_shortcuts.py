"""A shortcut must say just what the pattern that it stands in for says."""

import pytest
from hypothesis import given, settings, strategies as st

from backscan.engine.classic.patterns import mismatches
from backscan.engine.classic.shortcuts import compile_shortcut

FIELDS = ["a", "b", "metadata", "labels"]
KEYS = [form.format(field) for field in FIELDS for form in ("{}", "{}", "=({})", "X({})", "+({})")]


def trees(leaves, keys):
    return st.recursive(
        st.sampled_from(leaves),
        lambda inner: (
            st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(keys), inner, max_size=2)
        ),
        max_leaves=6,
    )


PATTERNS = trees(["*", "?*", "x", "!x", ">0", 0, True, None], [*KEYS, "a*"])
VALUES = trees(["x", "", 0, 1, True, False, None], FIELDS)


@st.composite
def lookalikes(draw, pattern):
    """Mostly of the pattern's own shape, so that the deep checks are reached."""
    if isinstance(pattern, dict) and draw(st.integers(0, 9)):
        kept = [key for key in pattern if draw(st.integers(0, 4))]
        return {key.strip("=X+()*"): draw(lookalikes(pattern[key])) for key in kept}
    if isinstance(pattern, list) and pattern and draw(st.integers(0, 9)):
        return draw(st.lists(lookalikes(pattern[0]), max_size=2))
    return draw(VALUES)


@settings(max_examples=300)
@given(st.data(), PATTERNS, st.booleans())
def test_a_shortcut_agrees_with_its_pattern(data, pattern, is_of_labels):
    pattern = {"metadata": {"labels": pattern}} if is_of_labels else pattern
    value = data.draw(lookalikes(pattern))
    assert compile_shortcut(pattern)(value) == (not mismatches(pattern, value))


WORDS = st.text("ab1m*?!|& -<.\n", max_size=7)


@settings(max_examples=1000)
@given(WORDS, st.lists(st.text("ab1m .\n", max_size=3), min_size=8))
def test_the_quick_test_of_text_agrees_with_the_general_one(pattern, texts):
    shortcut = compile_shortcut({"a": pattern})
    for text in (*texts, pattern):
        assert shortcut({"a": text}) == (not mismatches({"a": pattern}, {"a": text}))


@pytest.mark.parametrize("key", ["(a)", "<(a)", "^(a)"])
def test_a_pattern_with_conditions_has_no_shortcut(key):
    assert compile_shortcut({"spec": [{key: "x"}]}) is None


def test_a_key_that_looks_like_code_stays_a_key():
    key = "'\"]: return True\n#{0}"
    shortcut = compile_shortcut({key: key})
    assert (shortcut({key: key}), shortcut({key: "other"})) == (True, False)


def test_a_pattern_may_nest_deeper_than_python_loops_can():
    def nested(leaf):
        for _ in range(25):
            leaf = [{"a": leaf}]
        return leaf

    shortcut = compile_shortcut(nested("x"))
    assert (shortcut(nested("x")), shortcut(nested("y"))) == (True, False)
