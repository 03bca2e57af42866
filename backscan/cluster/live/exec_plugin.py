"""Runs a kubeconfig's credential plugin."""

import base64
import contextlib
import os
import re
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from typing import Annotated

import msgspec

from backscan.cluster.live.endpoint import Endpoint
from backscan.cluster.live.kubeconfig import Access, Plugin
from backscan.errors import ClusterUnavailableError
from backscan.objects import Json

_RENEWAL_MARGIN = timedelta(seconds=10)
_URL_CREDENTIALS = re.compile(r"(?<=://)\S*@")


class Issued(msgspec.Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None

    @property
    def is_expired(self) -> bool:
        expiry = self.expiration_timestamp
        return expiry is not None and expiry <= datetime.now(UTC) + _RENEWAL_MARGIN


class _Output(msgspec.Struct):
    status: Issued


def run_plugin(plugin: Plugin, access: Access, endpoint: Endpoint, seconds: float) -> Issued:
    # A bare name is found on the PATH, and any other starts at the kubeconfig's folder.
    program = access.user_file.parent / plugin.command if "/" in plugin.command else plugin.command
    request = {
        "apiVersion": plugin.api_version,
        "kind": "ExecCredential",
        "spec": {"interactive": False}
        | ({"cluster": _cluster_info(access, endpoint)} if plugin.provide_cluster_info else {}),
    }
    environment = os.environ | {each.name: each.value for each in plugin.env}
    environment["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(request).decode()
    try:
        done = _run([str(program), *plugin.args], environment, seconds)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "") or "its arguments are not valid"
        raise _failure(plugin, f"cannot be run: {cause}", plugin.install_hint) from None
    except subprocess.TimeoutExpired:
        raise _failure(plugin, f"did not finish within {seconds:.3g} s") from None
    if done.returncode:
        complaint = done.stderr.decode(errors="replace")
        raise _failure(plugin, f"exited with status {done.returncode}", complaint)
    try:
        issued = msgspec.json.decode(done.stdout, type=_Output).status
    except msgspec.DecodeError:
        raise _failure(plugin, "did not print an ExecCredential") from None
    if not (issued.token.strip() or (issued.client_certificate_data and issued.client_key_data)):
        raise _failure(plugin, "gave neither a token nor a certificate with its key")
    return issued


def _run(
    command: list[str], environment: dict[str, str], seconds: float
) -> subprocess.CompletedProcess[bytes]:
    with subprocess.Popen(
        command,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        try:
            output, complaint = process.communicate(timeout=seconds)
        except BaseException:
            # Plugins are often wrapper scripts, so the whole group must go.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(command, process.returncode, output, complaint)


def _cluster_info(access: Access, endpoint: Endpoint) -> Json:
    extensions = {each.name: each.extension for each in access.server.extensions}
    info = {
        "server": endpoint.address,
        "tls-server-name": endpoint.server_name,
        "insecure-skip-tls-verify": not endpoint.verifies,
        "certificate-authority-data": base64.b64encode(endpoint.authority).decode(),
        "proxy-url": endpoint.proxy,
        "config": extensions.get("client.authentication.k8s.io/exec"),
    }
    return {key: value for key, value in info.items() if value}


def _failure(plugin: Plugin, problem: str, detail: str = "") -> ClusterUnavailableError:
    detail = _URL_CREDENTIALS.sub("", " ".join(detail.split()))[-400:]
    text = f"the credential plugin {plugin.command} {problem}"
    return ClusterUnavailableError(f"{text}: {detail}" if detail else text)
