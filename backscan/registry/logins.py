"""Credentials as Docker's config and pull secrets hold them, and which registry each is for."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from backscan.values.wildcards import wildcard_match

DOCKER_HUB = "index.docker.io"
_HUB_ALIASES = ("docker.io", "registry-1.docker.io", "registry.hub.docker.com")


@dataclass(frozen=True, slots=True)
class Login:
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    # A refresh token for the registry's token service.
    identity_token: str = field(default="", repr=False)


def canonical_host(host: str) -> str:
    host = host.lower().removesuffix(":443")
    return DOCKER_HUB if host in _HUB_ALIASES else host


def logins_in(auths: Any, host: str, path: str) -> Iterator[Login]:
    """Those of an `auths` mapping that are for that repository, the most specific first."""
    for address in sorted(auths, reverse=True) if isinstance(auths, dict) else ():
        if is_for(address, host, path) and (login := _login(auths[address])):
            yield login


def is_for(address: str, host: str, path: str) -> bool:
    """As the kubelet matches: a wildcard covers one label, ports are equal, a path is a prefix."""
    authority, _, prefix = address.split("://")[-1].partition("/")
    prefix = "/".join(each for each in prefix.split("/") if each)
    if prefix.partition("/")[0] in ("v1", "v2"):
        prefix = prefix[3:]
    wanted, _, wanted_port = canonical_host(authority).partition(":")
    name, _, port = host.partition(":")
    patterns, labels = wanted.split("."), name.split(".")
    return (
        wanted_port == port
        and len(patterns) == len(labels)
        and all(map(wildcard_match, patterns, labels))
        and (not prefix or f"{path}/".startswith(f"{prefix}/"))
    )


def _login(entry: Any) -> Login | None:
    if not isinstance(entry, dict):
        return None
    username, password, auth, token = (
        str(entry.get(name) or "") for name in ("username", "password", "auth", "identitytoken")
    )
    if auth:
        with suppress(ValueError):
            username, _, password = base64.b64decode(auth + "==").decode().partition(":")
    return Login(username, password, token) if password or token else None
