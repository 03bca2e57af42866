"""What a request carries to say who sends it, kept fresh."""

import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from urllib3.util import make_headers

from backscan.cluster.live.endpoint import Endpoint, file_or_data
from backscan.cluster.live.exec_plugin import Issued, run_plugin
from backscan.cluster.live.kubeconfig import Access, User
from backscan.errors import ClusterUnavailableError, InputError


@dataclass(frozen=True, slots=True)
class Authentication:
    headers: tuple[tuple[str, str], ...] = field(repr=False, default=())
    # A client certificate followed by its key.
    certificate: bytes = field(repr=False, default=b"")


class Credentials:
    """Bad configuration is an InputError at first, and makes the cluster unavailable later on."""

    def __init__(self, access: Access, endpoint: Endpoint, reload: Callable[[], Access]) -> None:
        self._access = access
        self._endpoint = endpoint
        self._reload = reload
        self._lock = threading.Lock()
        self._issued: Issued | None = None
        self._is_stale = False
        self._usable_certificate = b""
        self._authentication(Issued())

    def current(self, plugin_seconds: float) -> Authentication:
        # Threads that queue behind a hanging plugin share its deadline.
        deadline = time.monotonic() + plugin_seconds
        with self._lock:
            try:
                if self._is_stale:
                    self._read_again()
                plugin = self._access.user.plugin
                if plugin is None or _has_fixed_credentials(self._access.user):
                    return self._authentication(Issued())
                if self._issued is None or self._issued.is_expired:
                    seconds = max(deadline - time.monotonic(), 0)
                    self._issued = run_plugin(plugin, self._access, self._endpoint, seconds)
                return self._authentication(self._issued)
            except InputError as error:
                raise ClusterUnavailableError(f"no usable credentials: {error}") from None

    def renew(self) -> None:
        """Has the kubeconfig read and the plugin run again, since the server refused them."""
        self._is_stale = True

    def _read_again(self) -> None:
        access = self._reload()
        # Credentials meant for another server are never sent to this one.
        if access.server.server == self._access.server.server:
            self._access = access
        self._issued = None
        self._is_stale = False

    def _authentication(self, issued: Issued) -> Authentication:
        user = self._access.user
        if user.plugin and user.plugin.interactive_mode == "Always":
            raise self._fault("exec", "the plugin needs a terminal, which it is never given")
        headers = _impersonation(user)
        if authorization := self._authorization(issued.token.strip()):
            headers.append(("Authorization", authorization))
        for name, value in headers:
            if not value.isprintable():
                raise self._fault("user", f"the value for the {name} header is not one line")
        if not self._endpoint.is_private:
            return Authentication()
        # HTTP sends header text as Latin-1, and the server reads the bytes as UTF-8.
        encoded = tuple((name, value.encode().decode("latin-1")) for name, value in headers)
        return Authentication(encoded, self._certificate(issued))

    def _authorization(self, issued_token: str) -> str:
        user = self._access.user
        if token := issued_token or self._token():
            return f"Bearer {token}"
        login = f"{user.username}:{user.password}" if user.username else ""
        login = login or unquote(self._endpoint.url.auth or "")
        headers = make_headers(basic_auth=login or None)
        return headers.get("authorization", "")

    def _token(self) -> str:
        user = self._access.user
        if user.token_file:
            content = file_or_data(self._access.user_file, "tokenFile", user.token_file)
            if not content.strip():
                raise self._fault("tokenFile", f"{user.token_file} is empty")
            return content.decode(errors="replace").strip()
        if user.token or not user.auth_provider:
            return user.token.strip()
        if token := user.auth_provider.config.get("id-token"):
            return token
        raise self._fault(
            "auth-provider", f"{user.auth_provider.name!r} is not supported; use an exec plugin"
        )

    def _certificate(self, issued: Issued) -> bytes:
        user, file = self._access.user, self._access.user_file
        certificate = issued.client_certificate_data.encode() or file_or_data(
            file, "client-certificate", user.client_certificate, user.client_certificate_data
        )
        if not certificate:
            return b""
        key = issued.client_key_data.encode() or file_or_data(
            file, "client-key", user.client_key, user.client_key_data
        )
        pair = certificate + b"\n" + key
        if pair != self._usable_certificate:
            try:
                self._endpoint.tls_context(pair)
            except ssl.SSLError:
                problem = "is not a PEM certificate with a matching, unencrypted key"
                raise self._fault("client-certificate", problem) from None
            self._usable_certificate = pair
        return pair

    def _fault(self, place: str, problem: str) -> InputError:
        return InputError(problem, file=str(self._access.user_file), field=place)


def _has_fixed_credentials(user: User) -> bool:
    """kubectl leaves the plugin alone when the user has any."""
    certificate = user.client_certificate or user.client_certificate_data
    return bool(user.token or user.token_file or user.username or certificate)


def _impersonation(user: User) -> list[tuple[str, str]]:
    headers = [
        ("Impersonate-User", user.as_user),
        ("Impersonate-Uid", user.as_uid),
        *(("Impersonate-Group", group) for group in user.as_groups),
        *(
            (f"Impersonate-Extra-{quote(key, safe='')}", value)
            for key, values in user.as_user_extra.items()
            for value in values
        ),
    ]
    return [(name, value) for name, value in headers if value]
