"""Equality of JSON values, without Python's `True == 1`."""

from typing import Any


def json_equal(left: Any, right: Any) -> bool:
    """`1` equals `1.0`; a boolean equals only a boolean, at any depth."""
    if left != right:
        return False
    if isinstance(left, dict):
        return all(json_equal(value, right[key]) for key, value in left.items())
    if isinstance(left, list):
        return all(map(json_equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool)
