import pytest
from hypothesis import given, strategies as st

from backscan.cluster.live.warning_headers import warnings_in


@pytest.mark.parametrize(
    ("headers", "texts"),
    [
        (['299 - "a"', '299 proxy:80 "b, c"'], ["a", "b, c"]),
        (['299 - "a" "Sat, 25 Aug 2012 23:34:45 GMT", 299 - "b"'], ["a", "b"]),
        (['110 - "stale", 299 - "", 299 - "a"'], ["a"]),
        (['299 - "a", nonsense, 299 - "b"', '299 - "open', '299 - "c"'], ["a", "c"]),
    ],
)
def test_warnings_are_told_apart(headers, texts):
    assert list(warnings_in(headers)) == texts


@given(st.lists(st.text('a é中",\\', min_size=1)))
def test_any_text_survives_quoting(texts):
    quoted = (text.replace("\\", "\\\\").replace('"', '\\"') for text in texts)
    header = ", ".join(f'299 - "{text}"' for text in quoted)
    assert list(warnings_in([header.encode().decode("latin-1")])) == texts
