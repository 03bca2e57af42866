"""Who may see the dashboard: holders of a token or, if there is none, this machine.

A guard that lets a request through has set `request.state.limits`, to None if it may see all.
"""

import hashlib
import hmac
import os
import re
from collections.abc import Callable
from http import HTTPStatus
from urllib.parse import parse_qs, quote

import structlog
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from backscan.errors import InputError
from backscan.text import counted
from backscan.values.hosts import is_loopback
from backscan_models.queries.limits import Limits
from backscan_tasks.audiences import LimitedToken, expanded
from backscan_tasks.settings import Settings
from backscan_worker.dashboard.guesses import GuessLimit
from backscan_worker.dashboard.rendering import error_page, render
from backscan_worker.dashboard.sessions import BROKER_SETTING, SESSION_SECONDS, Sessions

TOKEN_SETTING = "BACKSCAN_DASHBOARD_TOKEN"
SESSION_COOKIE = "backscan_session"
SHORTEST_TOKEN = 16

_LARGEST_FORM = 16_384
_HOST = re.compile(r"\[(.+)\](?::\d+)?|([^:]+)(?::\d+)?")
_SESSION = re.compile(r"[0-9a-f]{64}")

# By each token's digest.
_Tokens = dict[bytes, Limits | None]

log = structlog.get_logger()


def check_length(token: str, field: str) -> str:
    if len(token) < SHORTEST_TOKEN:
        raise InputError(
            f"is shorter than {SHORTEST_TOKEN} characters, so it could be guessed",
            field=field,
            remedy="make one with `openssl rand -hex 24`",
        )
    return token


def text_of(entry: LimitedToken) -> str:
    field = f"dashboard_tokens[{entry.name}].token"
    return check_length(expanded(entry.token, field).strip(), field)


def refuse_limits_without_token(settings: Settings) -> None:
    if settings.dashboard_tokens:
        problem = "would limit nobody, since the dashboard asks for no token"
        raise InputError(problem, field="dashboard_tokens", remedy=f"set {TOKEN_SETTING} too")


class LocalGuard:
    """Turns away pages of other sites that have pointed their name at this machine."""

    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings = settings

    async def intercept(self, request: Request) -> Response | None:
        host = _HOST.fullmatch(request.headers.get("host", ""))
        if host and is_loopback(host[1] or host[2]):
            request.state.limits = None
            refuse_limits_without_token(await run_in_threadpool(self._settings))
            return None
        advice = f"Open it as localhost or 127.0.0.1. For any other name, set {TOKEN_SETTING}."
        return error_page(HTTPStatus.FORBIDDEN, advice)


class TokenGuard:
    """Takes the token in a Bearer header, or from a form in exchange for a session."""

    def __init__(self, token: str, settings: Callable[[], Settings]) -> None:
        self._digest, self._settings = _digest_of(os.fsencode(token)), settings
        self._sessions = Sessions(self._digest, os.environ.get(BROKER_SETTING, "").strip())
        self._guesses = GuessLimit()

    async def intercept(self, request: Request) -> Response | None:
        cookie = _SESSION.fullmatch(request.cookies.get(SESSION_COOKIE, ""))
        is_post = request.method == "POST"
        if is_post and request.url.path == "/sign-out":
            return await self._sign_out(cookie[0] if cookie else "")
        # Before the limit on guesses, so that a guesser cannot lock a session out.
        tokens = await run_in_threadpool(self._tokens)
        if is_post:
            return await self._sign_in(request, tokens)
        if cookie and (held := await run_in_threadpool(self._sessions.token_of, cookie[0], tokens)):
            request.state.is_signed_in, request.state.limits = True, tokens[held]
            return None
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self._refusal(request, offered.encode("latin-1"), tokens)
        return _sign_in_page()

    def _tokens(self) -> _Tokens:
        """Read for each request. A mistake locks the limited ones out, and widens none."""
        tokens: _Tokens = {self._digest: None}
        try:
            entries = self._settings().dashboard_tokens
        except InputError:
            return tokens
        for each in entries:
            try:
                digest = _digest_of(os.fsencode(text_of(each)))
            except InputError as error:
                log.error("a token is not accepted", reason=str(error))
            else:
                tokens[digest] = Limits(each.clusters, each.namespaces, each.owners)
        return tokens

    async def _sign_out(self, cookie: str) -> Response:
        if cookie and not await run_in_threadpool(self._sessions.end, cookie):
            advice = "You are not signed out, because Redis does not answer. Try again."
            return error_page(HTTPStatus.SERVICE_UNAVAILABLE, advice)
        response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
        response.delete_cookie(SESSION_COOKIE)
        return response

    async def _sign_in(self, request: Request, tokens: _Tokens) -> Response:
        """The form posts to the page that was asked for, so a shared link survives it."""
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_FORM:
                return error_page(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is not a token.")
        offered = parse_qs(body.decode(errors="replace")).get("token", [""])[0]
        if refusal := self._refusal(request, offered.encode(), tokens):
            return refusal
        # Two slashes would make it another site's address.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        query = request.scope["query_string"].decode("latin-1")
        response = RedirectResponse(f"{path}?{query}" if query else path, HTTPStatus.SEE_OTHER)
        response.set_cookie(
            SESSION_COOKIE,
            await run_in_threadpool(self._sessions.begin, _digest_of(offered.encode())),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="lax",
            secure=request.headers.get("x-forwarded-proto") == "https",
        )
        return response

    def _refusal(self, request: Request, offered: bytes, tokens: _Tokens) -> Response | None:
        """Never awaits, so that guesses sent together are still counted one by one."""
        address = request.client.host if request.client else ""
        if seconds := self._guesses.seconds_to_wait(address):
            notice = f"Too many wrong tokens. Try again in {counted(seconds, 'second')}."
            response = render("sign_in", {"notice": notice}, HTTPStatus.TOO_MANY_REQUESTS)
            response.headers["Retry-After"] = str(seconds)
            return response
        # Digests have one length, so the time taken does not tell the token's.
        for digest, limits in tokens.items():
            if hmac.compare_digest(_digest_of(offered), digest):
                request.state.limits = limits
                return None
        self._guesses.count(address)
        return _sign_in_page("That is not the token.")


def _digest_of(token: bytes) -> bytes:
    return hashlib.sha256(token.strip()).digest()


def _sign_in_page(notice: str = "") -> Response:
    response = render("sign_in", {"notice": notice}, HTTPStatus.UNAUTHORIZED)
    response.headers["WWW-Authenticate"] = 'Bearer realm="backscan"'
    return response
