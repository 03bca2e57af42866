"""Fingerprints of JSON values, and of the engine's own code."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

_SOURCES = (".py", ".json", ".lark")


def digest_of(value: Any) -> str:
    """Equal for equal values, whatever the order of their keys."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]


@cache
def engine_digest() -> str:
    """Changes with any of this package's code or tables, so no verdict outlives its engine."""
    return digest_of_package(Path(__file__).parent)


def digest_of_package(root: Path) -> str:
    """By content alone: workers that installed one wheel at different times must agree."""
    digest = hashlib.sha256()
    for path in sorted(str(each) for each in root.rglob("*") if each.suffix in _SOURCES):
        content = Path(path).read_bytes()
        digest.update(f"{path.removeprefix(str(root))} {len(content)} ".encode() + content)
    return digest.hexdigest()[:32]
