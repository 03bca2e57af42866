"""Container image references, with the defaults that classic Kyverno policies see."""

import re
from functools import lru_cache
from typing import NamedTuple

DEFAULT_REGISTRY = "docker.io"

_HOST_LABEL = r"[a-zA-Z0-9]++(?:-++[a-zA-Z0-9]++)*+"
_REGISTRY = rf"(?:{_HOST_LABEL}(?:\.{_HOST_LABEL})*+|\[[a-fA-F0-9:]+\])(?::[0-9]+)?"
_SEGMENT = r"[a-z0-9]++(?:(?:__|[._]|-++)[a-z0-9]++)*+"
_REFERENCE = re.compile(
    rf"(?:({_REGISTRY})/)?({_SEGMENT}(?:/{_SEGMENT})*+)"
    r"(?::(\w[\w.-]{0,127}))?"
    r"(?:@(sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}))?",
    re.ASCII,
)
_LONGEST_PATH = 255


class Image(NamedTuple):
    """`tag` and `digest` are empty when absent, but never both."""

    registry: str
    path: str
    tag: str
    digest: str

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def repository(self) -> str:
        return f"{self.registry}/{self.path}" if self.registry else self.path

    @property
    def reference(self) -> str:
        return f"{self.repository}@{self.digest}" if self.digest else self.reference_with_tag

    @property
    def reference_with_tag(self) -> str:
        return f"{self.repository}:{self.tag}"


@lru_cache(maxsize=8192)
def parse_image(text: str) -> Image | None:
    """`nginx` is `docker.io/nginx:latest`: no `library/` is put in."""
    first, slash, _ = text.partition("/")
    has_registry = slash and (
        "." in first or ":" in first or first == "localhost" or first != first.lower()
    )
    match = _REFERENCE.fullmatch(text if has_registry else f"{DEFAULT_REGISTRY}/{text}")
    if not match or len(match[2]) > _LONGEST_PATH:
        return None
    registry, path, tag, digest = match.groups("")
    return Image(registry, path, tag or ("" if digest else "latest"), digest)
