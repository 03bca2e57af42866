from fnmatch import fnmatchcase

from hypothesis import given, settings, strategies as st

from backscan.values.wildcards import wildcard_match


@settings(max_examples=300)
@given(st.text("ab.*?", max_size=6), st.text("ab.\n", max_size=6))
def test_wildcards_agree_with_the_shell(pattern, text):
    assert wildcard_match(pattern, text) is fnmatchcase(text, pattern)


def test_brackets_in_a_wildcard_are_plain_text():
    assert wildcard_match("[a]*", "[a]b")
    assert not wildcard_match("[a]*", "ab")


def test_a_wildcard_does_not_backtrack_without_end():
    assert not wildcard_match("*a" * 40 + "*b", "a" * 5000)
