"""Who may see the dashboard: holders of the token or, if there is none, this machine."""

import hashlib
import hmac
import os
import re
import time
from http import HTTPStatus
from urllib.parse import parse_qs, quote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from backscan.values.hosts import is_loopback
from backscan_worker.dashboard.rendering import error_page, render

TOKEN_SETTING = "BACKSCAN_DASHBOARD_TOKEN"
SESSION_COOKIE = "backscan_session"
SESSION_SECONDS = 12 * 3600

_LARGEST_FORM = 16_384
_HOST = re.compile(r"\[(.+)\](?::\d+)?|([^:]+)(?::\d+)?")
_SESSION = re.compile(r"([0-9]{1,12})\.[0-9a-f]{64}")


class LocalGuard:
    """Turns away pages of other sites that have pointed their name at this machine."""

    async def intercept(self, request: Request) -> Response | None:
        host = _HOST.fullmatch(request.headers.get("host", ""))
        if host and is_loopback(host[1] or host[2]):
            return None
        advice = f"Open it as localhost or 127.0.0.1. For any other name, set {TOKEN_SETTING}."
        return error_page(HTTPStatus.FORBIDDEN, advice)


class TokenGuard:
    """Takes the token in a Bearer header, or from a form in exchange for a signed cookie."""

    def __init__(self, token: str) -> None:
        self._digest = hashlib.sha256(os.fsencode(token)).digest()

    async def intercept(self, request: Request) -> Response | None:
        if request.method == "POST" and request.url.path == "/sign-out":
            response = RedirectResponse("/", HTTPStatus.SEE_OTHER)
            response.delete_cookie(SESSION_COOKIE)
            return response
        if self._has_bearer(request):
            return None
        if request.method == "POST":
            return await self._sign_in(request)
        request.state.is_signed_in = self._has_session(request)
        return None if request.state.is_signed_in else _sign_in_page(was_wrong=False)

    async def _sign_in(self, request: Request) -> Response:
        """The form posts to the page that was asked for, so a shared link survives it."""
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_FORM:
                return error_page(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "That is not a token.")
        offered = parse_qs(body.decode(errors="replace")).get("token", [""])[0]
        if not self._is_token(offered.encode()):
            return _sign_in_page(was_wrong=True)
        # Two slashes would make it another site's address.
        path = "/" + quote(request.scope["path"].lstrip("/"))
        query = request.scope["query_string"].decode("latin-1")
        response = RedirectResponse(f"{path}?{query}" if query else path, HTTPStatus.SEE_OTHER)
        response.set_cookie(
            SESSION_COOKIE,
            self._session(int(time.time()) + SESSION_SECONDS),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="lax",
            secure=request.headers.get("x-forwarded-proto") == "https",
        )
        return response

    def _is_token(self, offered: bytes) -> bool:
        # Digests have one length, so the time taken does not tell the token's.
        return hmac.compare_digest(hashlib.sha256(offered.strip()).digest(), self._digest)

    def _has_bearer(self, request: Request) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self._is_token(offered.encode("latin-1"))

    def _has_session(self, request: Request) -> bool:
        cookie = _SESSION.fullmatch(request.cookies.get(SESSION_COOKIE, ""))
        if not cookie or int(cookie[1]) < time.time():
            return False
        return hmac.compare_digest(cookie[0], self._session(int(cookie[1])))

    def _session(self, ends: int) -> str:
        return f"{ends}.{hmac.digest(self._digest, b'session %d' % ends, 'sha256').hex()}"


def _sign_in_page(*, was_wrong: bool) -> Response:
    response = render("sign_in", {"was_wrong": was_wrong}, HTTPStatus.UNAUTHORIZED)
    response.headers["WWW-Authenticate"] = 'Bearer realm="backscan"'
    return response
