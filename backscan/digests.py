"""Fingerprints of JSON values."""

import hashlib
from typing import Any

import msgspec


def digest_of(value: Any) -> str:
    """Equal for equal values, whatever the order of their keys."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]
