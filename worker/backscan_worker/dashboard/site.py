"""The routes, and what every response goes through."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any, get_type_hints

import structlog
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from backscan.errors import BackscanError, safe_description
from backscan_models.db.connection import Database
from backscan_tasks.settings import Settings
from backscan_worker.dashboard import activity_pages, exception_page, result_pages
from backscan_worker.dashboard.access import LocalGuard, TokenGuard
from backscan_worker.dashboard.parameters import parse
from backscan_worker.dashboard.rendering import error_page, render
from backscan_worker.dashboard.visit import Context, Visit

View = Callable[[Visit, Any], Context | Response]

# Each page's template has the name of its view, without `_page`.
PAGES: dict[str, View] = {
    "/": result_pages.fleet_page,
    "/findings": result_pages.findings_page,
    "/workload": result_pages.workload_page,
    "/object": result_pages.object_page,
    "/policies": result_pages.policies_page,
    "/exceptions": exception_page.exceptions_page,
    "/health": result_pages.health_page,
    "/runs": activity_pages.runs_page,
    "/runs/{id}": activity_pages.run_page,
    "/plans": activity_pages.plans_page,
    "/plans/{id}": activity_pages.plan_page,
}

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_ROUTER_ADVICE = {
    HTTPStatus.NOT_FOUND.phrase: "There is no page at this address.",
    HTTPStatus.METHOD_NOT_ALLOWED.phrase: "The dashboard is read-only.",
}

log = structlog.get_logger()


def make_site(database: Database, settings: Callable[[], Settings], token: str) -> Starlette:
    """`settings` is called for each page, so that an edited settings file needs no restart."""
    guard = TokenGuard(token, settings) if token else LocalGuard(settings)

    async def guarded(request: Request, proceed: RequestResponseEndpoint) -> Response:
        path = request.scope["path"]
        is_static = path.startswith("/static/")
        try:
            refusal = None if is_static or path == "/healthz" else await guard.intercept(request)
            response = refusal or await proceed(request)
        except Exception as error:
            response = _failure(error, is_trusted=getattr(request.state, "limits", ...) is None)
        response.headers.update(_HEADERS)
        response.headers["Cache-Control"] = "no-cache" if is_static else "no-store"
        return response

    routes = [
        *(Route(path, _endpoint(view, database, settings)) for path, view in PAGES.items()),
        Route("/healthz", _alive),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guarded)],
        exception_handlers={HTTPException: _rejection},
    )


def _endpoint(
    view: View, database: Database, settings: Callable[[], Settings]
) -> Callable[[Request], Response]:
    shape = get_type_hints(view)["asked"]

    def endpoint(request: Request) -> Response:
        asked = parse(shape, [*request.path_params.items(), *request.query_params.multi_items()])
        configured = [each.name for each in settings().clusters]
        with database.reading() as session:
            visit = Visit(session, configured, request.state.limits)
            answer = view(visit, asked)
        if isinstance(answer, Response):
            return answer
        shared = {"request": request, "asked": asked, "visit": visit}
        return render(view.__name__.removesuffix("_page"), answer | shared)

    return endpoint


async def _alive(_request: Request) -> Response:
    """On the event loop, so that it answers while every thread waits for the database."""
    return PlainTextResponse("ok\n")


async def _rejection(_request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    advice = _ROUTER_ADVICE.get(error.detail, error.detail)
    response = error_page(HTTPStatus(error.status_code), advice)
    response.headers.update(error.headers or {})
    return response


def _failure(error: Exception, *, is_trusted: bool) -> Response:
    log.error("a page failed", error=safe_description(error))
    is_expected = isinstance(error, BackscanError)
    status = HTTPStatus.SERVICE_UNAVAILABLE if is_expected else HTTPStatus.INTERNAL_SERVER_ERROR
    reason = safe_description(error) if is_trusted else "the dashboard's log says why"
    return error_page(status, f"No results can be shown: {reason}.")
