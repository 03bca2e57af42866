import pytest

from backscan.values.equality import json_equal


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
