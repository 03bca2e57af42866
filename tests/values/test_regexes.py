import pytest

from backscan.errors import EvaluationError
from backscan.values.regexes import compile_regex


def test_a_regex_must_be_in_the_syntax_of_go():
    with pytest.raises(EvaluationError, match="error parsing regexp"):
        compile_regex("a(?!b)")


def test_a_regex_does_not_backtrack_without_end():
    assert not compile_regex("(a+)+b").search("a" * 5000)
