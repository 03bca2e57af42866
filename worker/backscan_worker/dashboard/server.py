"""Binds the dashboard's port and serves until it is told to stop."""

import errno
import os
import socket
from contextlib import closing, suppress

import structlog
import uvicorn

from backscan.errors import InputError
from backscan.values.hosts import is_loopback
from backscan_tasks.environment import load_settings, open_database
from backscan_worker.dashboard.access import (
    TOKEN_SETTING,
    check_length,
    refuse_limits_without_token,
    text_of,
)
from backscan_worker.dashboard.site import make_site
from backscan_worker.logs import configure_logs

_DRAIN_SECONDS = 5

log = structlog.get_logger()


def serve(host: str, port: int, log_level: str) -> None:
    # A mounted secret often ends in a newline.
    token = os.environ.get(TOKEN_SETTING, "").strip()
    if token:
        check_length(token, TOKEN_SETTING)
    host = host.strip("[]")
    if not token and not is_loopback(host):
        raise InputError(
            f"{host!r} is not a loopback address",
            field="--host",
            remedy=f"set {TOKEN_SETTING} to a long random text, or use 127.0.0.1",
        )
    settings = load_settings()
    if not token:
        refuse_limits_without_token(settings)
    texts = [token, *map(text_of, settings.dashboard_tokens)]
    if len(set(texts)) < len(texts):
        raise InputError("has a token twice", field="dashboard_tokens", remedy="give each its own")
    with closing(open_database()) as database, _listening(host, port) as listener:
        configure_logs(log_level)
        config = uvicorn.Config(
            make_site(database, load_settings, token),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        url = f"http://{_address(*listener.getsockname()[:2])}/"
        log.info("dashboard ready", url=url, database=str(database), needs_token=bool(token))
        # uvicorn raises its signal again once it has drained.
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        is_taken = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        reason = "the port is in use" if is_taken else str(error).partition(" (while")[0]
        remedy = "choose another with --port" if is_taken else "check --host and --port"
        problem = f"cannot listen on {_address(host, port)}: {reason}"
        raise InputError(problem, remedy=remedy) from None


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
