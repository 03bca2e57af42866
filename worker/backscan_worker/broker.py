"""Asks Redis directly for what Celery does not tell."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from redis import Redis, RedisError

from backscan.errors import BackscanError, InputError

QUEUE = "celery"
TIMEOUT_SECONDS = 5
_SETTING = "BACKSCAN_BROKER_URL"
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_cert_reqs", "ssl_certfile", "ssl_keyfile")


class BrokerError(BackscanError):
    """Redis did not answer. Asking again later may work."""


class Queue:
    """Refuses a malformed URL before a library can quote it. `address` has no credentials."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            has_stray_at = "@" in parts.query + parts.fragment
            if not parts.hostname or has_stray_at or not re.fullmatch(r"(/[0-9]*)?", parts.path):
                raise ValueError
            self.url = parts._replace(query=_options(parts.scheme, parts.query)).geturl()
            self.address = f"{parts.scheme}://{parts.hostname}:{parts.port or 6379}{parts.path}"
            self._redis = Redis.from_url(
                self.url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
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


def _options(scheme: str, query: str) -> str:
    options = dict(parse_qsl(query))
    if options.keys() - set(_TLS_OPTIONS if scheme == "rediss" else ()):
        remedy = f"only rediss:// takes any: {', '.join(_TLS_OPTIONS)}"
        raise InputError("has an unknown option", field=_SETTING, remedy=remedy)
    if scheme == "rediss":
        # Unless told to, Celery does not check the server's certificate.
        asked = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
        options["ssl_cert_reqs"] = asked if asked in ("none", "optional") else "required"
    return urlencode(options)
