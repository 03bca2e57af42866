"""Reaches Redis, directly or through Sentinel, for Celery and for what Celery does not tell."""

import os
import re
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from redis import Redis, RedisError, Sentinel, exceptions
from redis.backoff import NoBackoff
from redis.connection import DefaultParser
from redis.retry import Retry
from redis.sentinel import MasterNotFoundError

from backscan.errors import BackscanError, InputError

QUEUE = "celery"
TIMEOUT_SECONDS = 5
_SETTING = "BACKSCAN_BROKER_URL"
_FORMS = (
    "use redis://:PASSWORD@HOST:PORT/DATABASE, or sentinel://:PASSWORD@HOST:PORT,HOST:PORT/DATABASE"
    "?master_name=NAME, with the password percent-encoded"
)
_HOSTS = re.compile(r"\w+://(?:.*@)?([^/?#@]*)")
_TLS_OPTIONS = ("ssl_ca_certs", "ssl_cert_reqs", "ssl_certfile", "ssl_keyfile")
_SENTINEL_OPTIONS = ("master_name", "sentinel_username", "sentinel_password")
_OPTIONS = {
    "redis": (),
    "rediss": _TLS_OPTIONS,
    "sentinel": _SENTINEL_OPTIONS,
    "sentinels": _SENTINEL_OPTIONS + _TLS_OPTIONS,
}
# Celery lets these beat an app's own settings.
_CELERY_VARIABLES = (
    "CELERY_BROKER_URL",
    "CELERY_BROKER_READ_URL",
    "CELERY_BROKER_WRITE_URL",
    "CELERY_RESULT_BACKEND",
    "CELERY_CONFIG_MODULE",
    "CELERY_LOADER",
)

# What a master answers while it is being replaced. Celery dies of these, but outlives a lost
# connection; and only a new connection can lead to the new master.
for _code in ("READONLY", "UNBLOCKED", "MASTERDOWN", "NOREPLICAS"):
    DefaultParser.EXCEPTION_CLASSES[_code] = exceptions.ConnectionError


class BrokerError(BackscanError):
    """Redis did not answer. Asking again later may work."""


class Queue:
    """Refuses a malformed URL before a library can quote it. `address` has no credentials."""

    def __init__(self, url: str, timeout_seconds: float = TIMEOUT_SECONDS) -> None:
        try:
            self._parse(url)
        except ValueError:
            raise InputError("is not a Redis URL", field=_SETTING, remedy=_FORMS) from None
        self._patience: dict[str, Any] = {
            "socket_timeout": timeout_seconds,
            "socket_connect_timeout": timeout_seconds,
            # Once, for a connection that was closed while idle, or that leads to an old master.
            "retry": Retry(NoBackoff(), 1),
        }
        self.redis = self._client()

    def depth(self) -> int:
        try:
            # A replica would tell the length too, and take no message.
            self.redis.delete("backscan:probe")
            return self.redis.llen(QUEUE)
        except MasterNotFoundError:
            reason = (
                f"no Sentinel names a master {self._options['master_name']!r}: none can be "
                "reached, or `master_name` or `sentinel_password` is wrong"
            )
        except RedisError as error:
            reason = str(error).rstrip(".")
        raise BrokerError(f"cannot use the broker {self.address}: {reason}; check {_SETTING}")

    @property
    def celery_settings(self) -> dict[str, Any]:
        """All that an app needs to find the broker and the results."""
        url = ";".join(self._urls())
        settings: dict[str, Any] = {"broker_url": url, "result_backend": url}
        finding = {}
        if self._is_sentinel:
            name = self._options["master_name"]
            finding = {"master_name": name, "sentinel_kwargs": self._sentinel_access()}
            if self._tls:
                settings |= {"broker_use_ssl": self._tls, "redis_backend_use_ssl": self._tls}
        return settings | {
            "broker_transport_options": finding,
            "result_backend_transport_options": finding,
        }

    def _parse(self, url: str) -> None:
        # Celery's way to list Sentinels repeats the whole URL.
        urls = re.split(r";(?=sentinels?://)", url)
        hosts = [found[1] if (found := _HOSTS.match(each)) else "" for each in urls]
        # A list with an IPv6 address in it would be refused.
        parts = urlsplit(_HOSTS.sub(lambda m: m[0].removesuffix(m[1]) + "host", urls[-1], count=1))
        has_stray_at = "@" in parts.query + parts.fragment
        if parts.scheme not in _OPTIONS or has_stray_at or not re.fullmatch(r"/?\d*", parts.path):
            raise ValueError
        self._scheme, self._database = parts.scheme, int(parts.path[1:] or 0)
        self._is_sentinel = parts.scheme.startswith("sentinel")
        self._login = unquote(parts.username or ""), unquote(parts.password or "")
        usual_port = 26379 if self._is_sentinel else 6379
        self._hosts = [_host_and_port(each, usual_port) for each in ",".join(hosts).split(",")]
        if len(self._hosts) > 1 and not self._is_sentinel:
            raise ValueError
        self._options = _checked_options(parts.scheme, parts.query)
        self._tls = {k: v for k, v in self._options.items() if k in _TLS_OPTIONS}
        listed = ",".join(f"{host}:{port}" for host, port in self._hosts)
        self.address = f"{parts.scheme}://{listed}{parts.path}"

    def _urls(self) -> list[str]:
        user, password = (quote(each, safe="") for each in self._login)
        login = f"{user}:{password}@" if user or password else ""
        scheme = "sentinel" if self._is_sentinel else self._scheme
        query = f"?{urlencode(self._tls)}" if scheme == "rediss" else ""
        return [f"{scheme}://{login}{host}:{n}/{self._database}{query}" for host, n in self._hosts]

    def _client(self) -> Redis:
        if not self._is_sentinel:
            return Redis.from_url(self._urls()[0], **self._patience)
        hosts = [(host.strip("[]"), port) for host, port in self._hosts]
        master: Redis = Sentinel(hosts, sentinel_kwargs=self._sentinel_access()).master_for(
            self._options["master_name"], db=self._database, **self._access(*self._login)
        )
        return master

    def _sentinel_access(self) -> dict[str, Any]:
        return self._access(*(self._options.get(each, "") for each in _SENTINEL_OPTIONS[1:]))

    def _access(self, user: str, password: str) -> dict[str, Any]:
        tls = {"ssl": True, **self._tls} if self._tls else {}
        return {"username": user or None, "password": password or None, **tls, **self._patience}


def ignore_celery_variables() -> None:
    """They are meant for some other program on this machine."""
    for name in _CELERY_VARIABLES:
        os.environ.pop(name, None)


def _host_and_port(text: str, usual_port: int) -> tuple[str, int]:
    parts = urlsplit(f"//{text}")
    if not (host := parts.hostname):
        raise ValueError
    return f"[{host}]" if ":" in host else host, parts.port or usual_port


def _checked_options(scheme: str, query: str) -> dict[str, str]:
    options, known = dict(parse_qsl(query.replace("+", "%2B"))), _OPTIONS[scheme]
    if options.keys() - set(known):
        remedy = f"{scheme}:// takes {', '.join(known) or 'none'}"
        raise InputError("has an unknown option", field=_SETTING, remedy=remedy)
    if "master_name" in known and "master_name" not in options:
        remedy = "add ?master_name=NAME, with the name from `sentinel monitor`"
        raise InputError("names no master", field=_SETTING, remedy=remedy)
    if "ssl_cert_reqs" in known:
        # Unless told to, Celery does not check the server's certificate.
        asked = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
        options["ssl_cert_reqs"] = asked if asked in ("none", "optional") else "required"
    return options
