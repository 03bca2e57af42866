"""One run's questions to registries: each asked once, many at a time, and cached between runs."""

from collections.abc import Callable, Collection, Hashable, Iterator
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import msgspec
import zstandard

from backscan.digests import digest_of, engine_digest
from backscan.objects import Json
from backscan.registry.live.once import result_of
from backscan.registry.options import RegistryOptions
from backscan.registry.protocol import (
    AnswerPending,
    Location,
    Question,
    Verification,
    VerificationCache,
)

if TYPE_CHECKING:
    from backscan.registry.live.client import Client
    from backscan.registry.signatures.trust_root import TrustRoots

# A later attestation can contradict an earlier one, where a later signature cannot.
_ATTESTATION_SECONDS = 3600
_LARGEST_CACHED_BYTES = 2**18
# Each has threads of its own, so that a slow one holds up no other. Any further ones share.
_MOST_HOSTS = 32
_ROUND_SECONDS = 0.5


class LiveRegistries:
    """For one evaluating thread. It imports and opens nothing until it is asked."""

    _client: "Client"
    _roots: "TrustRoots"

    def __init__(self, options: RegistryOptions, cache: VerificationCache | None = None) -> None:
        self.options = options
        self._cache = cache
        # Compressed, since an SBOM takes megabytes.
        self._answers: dict[Hashable, Future[tuple[bytes, str]]] = {}
        self._unpacked = lru_cache(maxsize=16)(_unpacked)
        self._threads: dict[str, ThreadPoolExecutor] | None = None

    def metadata(self, location: Location) -> Json:
        def fetch() -> tuple[bytes, str]:
            from backscan.registry.live.images import metadata

            return _packed(metadata(self._client, location)), ""

        found: Json = self._unpacked(self._ask(location, location.repository.host, fetch)[0])
        return found

    def verify(self, location: Location, question: Question) -> Verification:
        key, hosts = (location, question), f"{location.repository.host} {question.source.host}"
        packed, drift = self._ask(key, hosts, lambda: self._verify(location, question))
        signers, payloads, problem, _ = self._unpacked(packed)
        return Verification(signers, payloads, problem, drift)

    @contextmanager
    def in_background(self) -> Iterator[None]:
        threads = self._threads = {}
        try:
            yield
        finally:
            self._threads = None
            for pool in threads.values():
                pool.shutdown(wait=False, cancel_futures=True)
            if threads:
                self._answers = {k: e for k, e in self._answers.items() if not e.cancelled()}

    def wait(self, answers: Collection[Future[Any]]) -> None:
        if not futures.wait(answers, _ROUND_SECONDS).done:
            futures.wait(answers, return_when=futures.FIRST_COMPLETED)
        if self._cache:
            self._cache.flush()

    def _ask(
        self, key: Hashable, hosts: str, fetch: Callable[[], tuple[bytes, str]]
    ) -> tuple[bytes, str]:
        if (answer := self._answers.get(key)) is None:
            self._open()
            if self._threads is None:
                with self.in_background():
                    answer = self._answers[key] = self._threads_for("").submit(fetch)
                    self.wait([answer])
            else:
                answer = self._answers[key] = self._threads_for(hosts).submit(fetch)
        if self._threads is not None and not answer.done():
            raise AnswerPending(answer)
        return result_of(answer)

    def _open(self) -> None:
        if not hasattr(self, "_client"):
            from backscan.registry.live.client import Client
            from backscan.registry.signatures.trust_root import TrustRoots

            self._client = Client(self.options.hosts)
            self._roots = TrustRoots(self.options.trusted_root)

    def _threads_for(self, host: str) -> ThreadPoolExecutor:
        from backscan.registry.live.transport import CONNECTIONS_PER_HOST

        assert self._threads is not None
        host = host if host in self._threads or len(self._threads) < _MOST_HOSTS else ""
        if host not in self._threads:
            self._threads[host] = ThreadPoolExecutor(CONNECTIONS_PER_HOST, "registry")
        return self._threads[host]

    def _verify(self, location: Location, question: Question) -> tuple[bytes, str]:
        from backscan.registry.live.images import resolve
        from backscan.registry.live.verification import Search

        digests, drift = resolve(self._client, location)
        seconds = self.options.cache_seconds
        seconds = min(seconds, _ATTESTATION_SECONDS) if question.attestation else seconds
        cache = self._cache if question.uses_cache and seconds else None
        # No credential is part of it.
        asked = question._replace(source=question.source._replace(logins=()))
        where = str(location.repository), digests
        key = digest_of([engine_digest(), self._roots.digest, where, asked])
        if cache and (kept := cache.get(key, seconds)):
            return kept, drift
        found = Search(self._client, self._roots, question).verify(location.repository, digests)
        packed = _packed(found)
        # A failure is not kept, so that signing an image shows in the next scan.
        if cache and found.signers and len(packed) <= _LARGEST_CACHED_BYTES:
            cache.put(key, packed)
        return packed, drift


def _packed(value: Any) -> bytes:
    return zstandard.compress(msgspec.json.encode(value), 1)


def _unpacked(packed: bytes) -> Any:
    return msgspec.json.decode(zstandard.decompress(packed))
