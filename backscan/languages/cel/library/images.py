"""Kyverno's image references. Unlike a classic policy, CEL sees `index.docker.io/library/`."""

import re
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter

from backscan.errors import EvaluationError
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import Opaque

library = Library()

_DOCKER_HUB = "index.docker.io"
_REGISTRY = r"(?:[\w.~!$&'()*+,;=-]*+|\[[0-9a-fA-F:.]++\])(?::[0-9]*+)?"
# The first segment is a registry only if it has a dot or a colon.
_DOTTED_SEGMENT = r"[^/.:]*+[.:][^/]*+/"
_REFERENCE = re.compile(
    rf"(?:(?={_DOTTED_SEGMENT})(?P<registry>{_REGISTRY})/|(?!{_DOTTED_SEGMENT}))"
    r"(?P<repository>[a-z0-9_./-]{2,255})"
    r"(?::(?P<tag>[\w.-]{1,128}))?"
    r"(?:@(?P<digest>sha256:[0-9a-f]{64}))?",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class _Image(Opaque):
    """It has a tag or a digest, never both. Two are equal only if written alike."""

    type_name = "kyverno.image"
    text: str
    registry: str
    repository: str
    tag: str
    digest: str


@library.parser("image", "isImage")
@library.function("parseImageReference", str)
@lru_cache(maxsize=4096)
def _parse(text: str) -> _Image:
    match = _REFERENCE.fullmatch(text)
    if not match:
        raise EvaluationError(f"could not parse reference: {text}")
    registry, repository, tag, digest = match.groups("")
    if registry in ("", "docker.io"):
        registry = _DOCKER_HUB
    if registry == _DOCKER_HUB and "/" not in repository:
        repository = f"library/{repository}"
    return _Image(text, registry, repository, "" if digest else tag or "latest", digest)


for _part in ("registry", "repository", "tag", "digest"):
    library.method(_part, _Image, cost=None)(attrgetter(_part))
library.method("identifier", _Image, cost=None)(lambda image: image.digest or image.tag)
library.method("containsDigest", _Image, cost=None)(lambda image: bool(image.digest))
