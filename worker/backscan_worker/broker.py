"""Asks Redis directly for what Celery does not tell."""

from urllib.parse import urlsplit

from redis import Redis, RedisError

from backscan.errors import BackscanError, InputError

QUEUE = "celery"
TIMEOUT_SECONDS = 5
_SETTING = "BACKSCAN_BROKER_URL"


class BrokerError(BackscanError):
    """Redis did not answer. Asking again later may work."""


class Queue:
    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            if not parts.hostname or "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
            self.address = f"{parts.scheme}://{parts.hostname}:{parts.port or 6379}{parts.path}"
            self._redis = Redis.from_url(
                url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
            )
        except ValueError:
            remedy = "use redis://:PASSWORD@HOST:PORT/DATABASE, with the password percent-encoded"
            raise InputError("is not a Redis URL", field=_SETTING, remedy=remedy) from None

    def depth(self) -> int:
        try:
            return self._redis.llen(QUEUE)
        except RedisError as error:
            problem = f"cannot use the broker {self.address}: {str(error).rstrip('.')}"
            raise BrokerError(f"{problem}; check {_SETTING}") from None
