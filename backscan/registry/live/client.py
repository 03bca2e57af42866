"""Manifests, blobs and referrers. Whatever is asked for by digest is checked against it."""

import hashlib
import re
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from backscan.registry.live.once import Once
from backscan.registry.live.sessions import Sessions
from backscan.registry.live.transport import Reply
from backscan.registry.options import RegistryHost
from backscan.registry.protocol import MissingImageError, RegistryError, Repository

MOST_ATTACHMENTS = 100
_MANIFEST_BYTES = 4 * 2**20
_BLOB_BYTES = 32 * 2**20
_KEPT_BYTES = 64 * 2**20
_MOST_PAGES = 10
_DIGEST = r"\A(?:sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128})\Z"
_NEXT_PAGE = re.compile(r'<[^<>?]*\?([^<>\s]*)>\s*;\s*rel="?next')
_INDEX = "application/vnd.oci.image.index.v1+json"
_MANIFESTS = (
    f"application/vnd.oci.image.manifest.v1+json,{_INDEX},"
    "application/vnd.docker.distribution.manifest.v2+json,"
    "application/vnd.docker.distribution.manifest.list.v2+json"
)


class Descriptor(Struct, rename="camel"):
    digest: Annotated[str, Meta(pattern=_DIGEST)]
    media_type: str = ""
    artifact_type: str | None = None
    annotations: dict[str, str] | None = None
    platform: dict[str, Any] | None = None


class Manifest(Struct, rename="camel"):
    """An image's, an artifact's or an index."""

    artifact_type: str | None = None
    config: Descriptor | None = None
    subject: Descriptor | None = None
    layers: list[Descriptor] | None = None
    manifests: list[Descriptor] | None = None


class Fetched(NamedTuple):
    digest: str
    text: bytes
    manifest: Manifest


class Client:
    """Safe for threads. Every method raises RegistryError."""

    def __init__(self, hosts: tuple[RegistryHost, ...]) -> None:
        self._sessions = Sessions(hosts)
        self._digests = Once()
        self._replies = Once(_KEPT_BYTES, lambda reply: 1024 + len(reply.body))

    def resolve(self, repository: Repository, identifier: str) -> str:
        """The digest that it means, for the whole run. Registries do not meter a HEAD."""

        def ask() -> str:
            reply = self._fetch(repository, f"manifests/{identifier}", _MANIFESTS, method="HEAD")
            stated = reply.headers.get("Docker-Content-Digest", "")
            if reply.status == 404:
                raise _missing(repository, identifier)
            if ":" in identifier:
                return identifier
            is_stated = re.match(_DIGEST, stated)
            return stated if is_stated else self.manifest(repository, identifier).digest

        return self._digests.call((repository, identifier), ask)

    def manifest(self, repository: Repository, identifier: str) -> Fetched:
        if found := self.find_manifest(repository, identifier):
            return found
        raise _missing(repository, identifier)

    def find_manifest(self, repository: Repository, identifier: str) -> Fetched | None:
        reply = self._fetch(repository, f"manifests/{identifier}", _MANIFESTS)
        if reply.status == 404:
            return None
        digest = _checked_digest(reply.body, repository, identifier if ":" in identifier else "")
        return Fetched(digest, reply.body, _parsed(reply.body, repository))

    def blob(self, repository: Repository, digest: str) -> bytes:
        reply = self._fetch(repository, f"blobs/{digest}", "*/*", limit=_BLOB_BYTES)
        if reply.status == 404:
            raise RegistryError(f"{repository} lacks the blob {digest}")
        _checked_digest(reply.body, repository, digest)
        return reply.body

    def referrers(self, repository: Repository, digest: str) -> list[Descriptor]:
        found: list[Descriptor] = []
        query = ""
        for _ in range(_MOST_PAGES):
            reply = self._fetch(repository, f"referrers/{digest}{query}", _INDEX)
            if reply.status == 404 and not query:
                index = self.find_manifest(repository, digest.replace(":", "-"))
                return (index and index.manifest.manifests) or []
            found += _parsed(reply.body if reply.status == 200 else b"", repository).manifests or ()
            if not (following := _NEXT_PAGE.search(reply.headers.get("Link", ""))):
                return found
            query = f"?{following[1]}"
        raise RegistryError(f"{repository} has more than {_MOST_PAGES} pages of referrers")

    def _fetch(
        self,
        repository: Repository,
        path: str,
        accept: str,
        *,
        method: str = "GET",
        limit: int = _MANIFEST_BYTES,
    ) -> Reply:
        """Its status is 200 or 404."""
        reply = self._replies.call(
            (method, repository, path),
            lambda: self._sessions.request(method, repository, path, accept, limit),
        )
        if path.startswith("referrers/") and "?" not in path and reply.status in (400, 405, 406):
            # How some registries say that they have no such endpoint.
            return reply._replace(status=404)
        if reply.status not in (200, 404):
            raise RegistryError(f"{repository.host} answered HTTP {reply.status}")
        return reply


def _missing(repository: Repository, identifier: str) -> MissingImageError:
    return MissingImageError(f"{repository} has no image {identifier}")


def _checked_digest(content: bytes, repository: Repository, wanted: str) -> str:
    algorithm = wanted.partition(":")[0] or "sha256"
    digest = f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}"
    if wanted and digest != wanted:
        raise RegistryError(f"what {repository} sent for {wanted} does not have that digest")
    return digest


def _parsed(text: bytes, repository: Repository) -> Manifest:
    try:
        return msgspec.json.decode(text, type=Manifest)
    except (ValueError, RecursionError):
        raise RegistryError(f"{repository} sent a manifest that cannot be read") from None
