"""Has the client library run a credential plugin, and raises the failures that it would log."""

import base64
import json
import os
import re
import sys
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec
from kubernetes.config.exec_provider import ExecProvider
from kubernetes.config.kube_config import ConfigNode

from backscan.cluster.live import plugin_launcher
from backscan.cluster.live.kubeconfig import Context, Plugin
from backscan.errors import ClusterUnavailableError
from backscan.objects import Json

# For a person to finish a login in a browser.
_LOGIN_SECONDS = 300
_RENEWAL_MARGIN = timedelta(seconds=10)
_EXIT = re.compile(r"exec: process returned (-?\d+)\.?(.*)", re.DOTALL)
_URL_CREDENTIALS = re.compile(r"(?<=://)\S*@")


class Issued(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None

    @property
    def is_expired(self) -> bool:
        expiry = self.expiration_timestamp
        return expiry is not None and expiry <= datetime.now(UTC) + _RENEWAL_MARGIN

    @property
    def certificate_fields(self) -> dict[str, bytes]:
        """As a kubeconfig's user has them."""
        return {
            "client-certificate-data": base64.b64encode(
                (self.client_certificate_data or "").encode()
            ),
            "client-key-data": base64.b64encode((self.client_key_data or "").encode()),
        }


def has_keyboard() -> bool:
    return os.isatty(0) and os.isatty(2)


def run(context: Context, cluster: Json, authority: bytes, seconds: float) -> Issued:
    plugin = context.user.plugin
    assert plugin
    # A plugin is given the authority itself, and never a path.
    cluster = cluster | {"certificate-authority-data": base64.b64encode(authority).decode()}
    cluster.pop("certificate-authority", None)
    provider = ExecProvider(
        ConfigNode("", msgspec.to_builtins(plugin)), None, ConfigNode("", cluster)
    )
    if "/" in plugin.command:
        provider.args[0] = str(context.user_file.parent / plugin.command)
    seconds = _LOGIN_SECONDS if os.isatty(2) else seconds
    options = [seconds, os.isatty(2), has_keyboard() and plugin.interactive_mode != "Never"]
    provider.args[:0] = [sys.executable, "-IS", plugin_launcher.__file__, json.dumps(options)]
    try:
        issued = msgspec.convert(provider.run(), Issued)
    except Exception as error:
        raise _failure(plugin, _problem(plugin, str(error), seconds)) from None
    if not ((issued.token or "").strip() or all(issued.certificate_fields.values())):
        raise _failure(plugin, "gave neither a token nor a certificate with its key")
    return issued


def _problem(plugin: Plugin, error: str, seconds: float) -> str:
    if not (ended := _EXIT.match(error)):
        return f"did not print an ExecCredential of {plugin.api_version}"
    detail = _URL_CREDENTIALS.sub("", " ".join(ended[2].split()))[-400:]
    match int(ended[1]):
        case plugin_launcher.TIMED_OUT:
            parts = [f"did not finish within {seconds:.3g} s"]
        case plugin_launcher.NOT_RUN:
            parts = ["cannot be run", detail, " ".join(plugin.install_hint.split())]
        case status:
            parts = [f"exited with status {status}", detail]
    return ": ".join(filter(None, parts))


def _failure(plugin: Plugin, problem: str) -> ClusterUnavailableError:
    return ClusterUnavailableError(f"the credential plugin {plugin.command} {problem}")
