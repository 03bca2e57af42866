"""Calls to addresses outside the cluster's API. They know nothing of its credentials."""

import re
import ssl
import time
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import unquote, urljoin

import msgspec
import urllib3
from urllib3.util import Url

from backscan.errors import EvaluationError, InputError, UnsupportedError
from backscan.files.json_text import decoded
from backscan.limits import OBJECT_BYTES
from backscan.network import PORTS, failure_cause, pool_for, trusting
from backscan.values.wildcards import compile_wildcard

_SECONDS = 10.0
_REDIRECTS = 5
_BLOCK_BYTES = 2**16
_HOST = re.compile(r"[a-z0-9._-]+|\[[0-9a-f:.]+\]")


def call_service(
    url: str,
    *,
    allowed_hosts: Collection[str],
    method: str,
    body: Any,
    headers: Mapping[str, str],
    ca_bundle: str,
) -> Any:
    """The JSON answer. Errors name only the host: any other part of a URL can be a credential."""
    if method not in ("GET", "POST"):
        raise EvaluationError("a service call must be a GET or a POST")
    target = _allowed(url, allowed_hosts)
    deadline = time.monotonic() + _SECONDS
    payload = msgspec.json.encode(body) if method == "POST" else None
    sent = urllib3.HTTPHeaderDict(headers)
    if target.auth:
        sent.update(urllib3.make_headers(basic_auth=unquote(target.auth)))
    tls = _trusting(ca_bundle)
    try:
        for _ in range(_REDIRECTS + 1):
            if payload is not None:
                sent.setdefault("Content-Type", "application/json")
            with (
                _pool(target, tls) as pool,
                pool.urlopen(
                    "GET" if payload is None else "POST",
                    target._replace(auth=None).url,
                    body=payload,
                    headers=sent,
                    timeout=_remaining(deadline),
                    retries=False,
                    redirect=False,
                    preload_content=False,
                ) as response,
            ):
                if not (location := response.get_redirect_location()):
                    return _json(response, deadline, _host(target))
            following = _allowed(urljoin(target.url, location), allowed_hosts)
            if (following.scheme, _host(following)) != (target.scheme, _host(target)):
                sent.clear()
            target, payload = following, payload if response.status in (307, 308) else None
    except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        cause = failure_cause(error, _SECONDS)
        raise EvaluationError(f"the call to {_host(target)} failed: {cause}") from None
    raise EvaluationError(f"{_host(target)} redirected more than {_REDIRECTS} times")


def _host(url: Url) -> str:
    return f"{url.host}:{url.port or PORTS[url.scheme or '']}"


def _allowed(text: str, allowed_hosts: Collection[str]) -> Url:
    try:
        url = urllib3.util.parse_url(text)
    except ValueError:
        url = Url()
    if url.scheme not in PORTS or not url.host or not _HOST.fullmatch(url.host):
        raise EvaluationError("a service's address must be a valid http or https URL")
    for pattern in allowed_hosts:
        fits = compile_wildcard(pattern.lower())
        if fits(url.host) or fits(_host(url)):
            return url
    # An unescaped / or # in a password makes its first part read as the host and port.
    shown = "that host" if "@" in text and not url.auth else _host(url)
    raise UnsupportedError(f"calls to {shown} are off; add it to the deployment's allowed hosts")


def _trusting(ca_bundle: str) -> ssl.SSLContext | None:
    try:
        return trusting(ca_bundle) if ca_bundle else None
    except (ssl.SSLError, TypeError):
        raise EvaluationError("the caBundle is not a PEM certificate") from None


def _pool(target: Url, tls: ssl.SSLContext | None) -> urllib3.PoolManager:
    try:
        return pool_for(target, tls)
    except InputError as error:
        raise EvaluationError(str(error)) from None


def _remaining(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _json(response: urllib3.BaseHTTPResponse, deadline: float, host: str) -> Any:
    if not 200 <= response.status < 300:
        raise EvaluationError(f"{host} answered HTTP {response.status}")
    content = bytearray()
    while block := response.read1(_BLOCK_BYTES, decode_content=False):
        content += block
        _remaining(deadline)
        if len(content) > OBJECT_BYTES:
            raise EvaluationError(f"{host} answered with more than {OBJECT_BYTES // 2**20} MiB")
    try:
        return decoded(bytes(content))
    except InputError:
        raise EvaluationError(f"{host} did not answer with usable JSON") from None
