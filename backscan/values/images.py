"""Container image references, with the defaults that classic Kyverno policies see."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

DEFAULT_REGISTRY = "docker.io"
_default_registry = ContextVar("default_registry", default=DEFAULT_REGISTRY)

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


@contextmanager
def default_registry(name: str) -> Iterator[None]:
    """Kyverno's `defaultRegistry`, for the images that are read inside the block, in this thread.

    As in Kyverno, it does not reach CEL's `image()`.
    """
    token = _default_registry.set(name)
    try:
        yield
    finally:
        _default_registry.reset(token)


def parse_image(text: str) -> Image | None:
    """`nginx` is `docker.io/nginx:latest` by default: no `library/` is put in."""
    return _parse(text, _default_registry.get())


@lru_cache(maxsize=8192)
def _parse(text: str, fallback_registry: str) -> Image | None:
    first, slash, _ = text.partition("/")
    has_registry = slash and (
        "." in first or ":" in first or first == "localhost" or first != first.lower()
    )
    match = _REFERENCE.fullmatch(text if has_registry else f"{fallback_registry}/{text}")
    if not match or len(match[2]) > _LONGEST_PATH:
        return None
    registry, path, tag, digest = match.groups("")
    return Image(registry, path, tag or ("" if digest else "latest"), digest)
