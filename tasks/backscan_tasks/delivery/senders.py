"""Sends one message. Any part of an address can be a credential, so no error quotes one."""

import hmac
import logging
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote

import msgspec
import urllib3
from urllib3.util import Url

from backscan.errors import BackscanError, InputError
from backscan.network import failure_cause, http_url, pool_for
from backscan.objects import Json
from backscan.version import VERSION
from backscan_tasks.audiences import Receiver, expanded
from backscan_tasks.delivery.wording import body_of, title_of

SIGNATURE_HEADER = "X-Backscan-Signature"
TIMEOUT_SECONDS = 10

# These are about the message. Any other status is about the receiver.
_REFUSALS = (400, 413, 422)
# Apprise passes text to these as it is, and they read it as Markdown.
_READ_MARKDOWN = ("Discord", "Mattermost")
_MARKDOWN = re.compile(r"[\\*_~`|\[\]#>]")

Sender = Callable[[Json], None]


class DeliveryError(BackscanError):
    def __init__(self, problem: str, *, is_refusal: bool = False) -> None:
        super().__init__(problem)
        self.is_refusal = is_refusal


def sender_for(receiver: Receiver) -> Sender:
    """Raises InputError. The sender raises DeliveryError."""
    # Their warnings quote the address.
    for name in ("apprise", "urllib3.connection"):
        logger = logging.getLogger(name)
        logger.propagate, logger.handlers = False, logger.handlers or [logging.NullHandler()]
    field = f"notify[{receiver.name}]"
    if receiver.url:
        return partial(_through_apprise, _apprise(receiver.url, f"{field}.url"))
    target = http_url(
        expanded(receiver.webhook, f"{field}.webhook"), "https", field=f"{field}.webhook"
    )
    return partial(_post, target, expanded(receiver.signing_key, f"{field}.signing_key"))


def _post(target: Url, key: str, message: Json) -> None:
    body = msgspec.json.encode(message)
    headers = {"Content-Type": "application/json", "User-Agent": f"backscan/{VERSION}"}
    if key:
        headers[SIGNATURE_HEADER] = f"sha256={hmac.digest(key.encode(), body, 'sha256').hex()}"
    if target.auth:
        headers |= urllib3.make_headers(basic_auth=unquote(target.auth))
    try:
        with (
            pool_for(target) as pool,
            pool.urlopen(
                "POST",
                target._replace(auth=None).url,
                body=body,
                headers=headers,
                timeout=urllib3.Timeout(total=TIMEOUT_SECONDS),
                retries=False,
                redirect=False,
                preload_content=False,
            ) as response,
        ):
            status = response.status
    except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        raise DeliveryError(failure_cause(error, TIMEOUT_SECONDS)) from None
    if not 200 <= status < 300:
        raise DeliveryError(f"it answered HTTP {status}", is_refusal=status in _REFUSALS)


def _apprise(url: str, field: str) -> Any:
    import apprise

    asset = apprise.AppriseAsset(app_id="backscan", app_desc="backscan", interpret_emojis=False)
    services = apprise.Apprise(asset=asset)
    # With several, a retry for one would repeat the message to the others.
    if not services.add(expanded(url, field)) or len(services) != 1:
        remedy = "give one, such as slack://TOKEN_A/TOKEN_B/TOKEN_C"
        raise InputError("is not a URL that Apprise knows", field=field, remedy=remedy)
    return services


def _through_apprise(services: Any, message: Json) -> None:
    service, title = services[0], title_of(message)
    reads_markdown = str(service.service_name) in _READ_MARKDOWN and "text" in str(
        service.resolve_format("text").value
    )
    escape = partial(_MARKDOWN.sub, r"\\\g<0>") if reads_markdown else str
    # Escaping for the service's markup makes it longer.
    body = body_of(message, service.body_maxlen * 4 // 5 - len(title), escape)
    is_good = message["event"] in ("test", "cluster-complete") or (
        "counts" in message and not message["new"] and message.get("status") in (None, "complete")
    )
    kind = "success" if is_good else "warning"
    if not services.notify(body, title, kind, body_format="text", timeout=2 * TIMEOUT_SECONDS):
        raise DeliveryError(f"{service.service_name} could not be reached, or did not take it")
