import pytest
from hypothesis import given, strategies as st

from backscan.values.durations import LONGEST, SHORTEST, format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("0", "0s"),
        ("90m", "1h30m0s"),
        ("1.5h", "1h30m0s"),
        ("-61s", "-1m1s"),
        ("30s1m", "1m30s"),
        (".5s", "500ms"),
        ("1500ns", "1.5\N{MICRO SIGN}s"),
        ("+1000us", "1ms"),
    ],
)
def test_a_duration_prints_as_in_go(text, canonical):
    assert format_duration(parse_duration(text)) == canonical


@pytest.mark.parametrize(
    "text",
    ["", "5", "1d", "1h 30m", "1h-5m", ".s", "-", "2562048h", "9" * 5000 + "s"],
    ids=lambda text: text[:10],
)
def test_other_text_is_no_duration(text):
    assert parse_duration(text) is None


@given(st.integers(SHORTEST, LONGEST))
def test_printing_loses_nothing(nanoseconds):
    assert parse_duration(format_duration(nanoseconds)) == nanoseconds
