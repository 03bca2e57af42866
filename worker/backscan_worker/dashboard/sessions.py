"""The browsers that are signed in. The database may be read-only, so it holds none of this."""

import hmac
import secrets
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from redis import RedisError

from backscan_worker.broker import Queue

BROKER_SETTING = "BACKSCAN_BROKER_URL"
SESSION_SECONDS = 12 * 3600

_MOST_IN_MEMORY = 10_000
_REDIS_TIMEOUT_SECONDS = 2


class Sessions:
    """Each session is in one place: in Redis, where replicas share it, or else in this process."""

    def __init__(self, secret: bytes, broker_url: str) -> None:
        self._secret = secret
        self._redis = Queue(broker_url, _REDIS_TIMEOUT_SECONDS).redis if broker_url else None
        self._ends: dict[str, tuple[float, bytes]] = {}
        self._lock = threading.Lock()

    def begin(self, token: bytes) -> str:
        """The cookie of a new session, for the holder of the token with that digest."""
        cookie = secrets.token_hex()
        if self._redis:
            with suppress(RedisError):
                self._redis.set(self._key(cookie), _proof(token, cookie), ex=SESSION_SECONDS)
                return cookie
        # Another cookie, since Redis may have stored the first without answering.
        cookie = secrets.token_hex()
        with self._lock:
            if len(self._ends) >= _MOST_IN_MEMORY:
                del self._ends[next(iter(self._ends))]
            self._ends[self._key(cookie)] = time.time() + SESSION_SECONDS, _proof(token, cookie)
        return cookie

    def token_of(self, cookie: str, tokens: Iterable[bytes]) -> bytes | None:
        """Which of those began the session, so a withdrawn token takes its sessions along."""
        key = self._key(cookie)
        ends, proof = self._ends.get(key, (0, b""))
        if not ends and self._redis:
            with suppress(RedisError):
                proof = cast("bytes | None", self._redis.get(key)) or b""
        elif time.time() >= ends:
            return None
        return next((e for e in tokens if hmac.compare_digest(_proof(e, cookie), proof)), None)

    def end(self, cookie: str) -> bool:
        """False if the session may live on."""
        key = self._key(cookie)
        with self._lock:
            was_here = self._ends.pop(key, None)
        if self._redis and not was_here:
            try:
                self._redis.delete(key)
            except RedisError:
                return False
        return True

    def _key(self, cookie: str) -> str:
        # Keyed, so that a new token ends every session, and access to Redis opens none.
        digest = hmac.digest(self._secret, cookie.encode(), "sha256")
        return f"backscan:session:{digest.hex()}"


def _proof(token: bytes, cookie: str) -> bytes:
    return hmac.digest(token, f"holder {cookie}".encode(), "sha256")
