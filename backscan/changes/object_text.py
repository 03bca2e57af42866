"""A creation or a deletion, in the lines of `diff_text`."""

from functools import lru_cache

import msgspec

from backscan.files.yaml_text import dump_yaml
from backscan.objects import Json


def creation_text(content: Json) -> str:
    return _added(msgspec.json.encode(content))


def deletion_text(propagation: str) -> str:
    return "- the whole object" + (f", with {propagation} propagation" if propagation else "")


@lru_cache(maxsize=256)
def _added(encoded: bytes) -> str:
    """One rule often gives thousands of objects the same content."""
    lines = dump_yaml(msgspec.json.decode(encoded)).rstrip("\n").split("\n")
    return "\n".join(f"+ {line}".rstrip() for line in lines)
