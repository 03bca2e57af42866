"""A context as the Kubernetes client library loads it: the address, TLS and credentials.

Each override mends a fault of the library that a test in tests/cluster/live/ shows.
"""

import ssl
import tempfile
import threading
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec
from kubernetes.client import Configuration
from kubernetes.config.kube_config import ConfigException, ConfigNode, KubeConfigLoader
from urllib3.util import Url

from backscan.cluster.live import exec_plugin, oidc
from backscan.cluster.live.kubeconfig import Context, User
from backscan.errors import InputError
from backscan.network import environment_proxy, http_url, proxy_login, trusting
from backscan.values.hosts import is_loopback

# The library shares its temporary files among all loaders.
_TEMPORARY_FILES = threading.Lock()


class Access(KubeConfigLoader):  # type: ignore[misc]
    """Making one checks the context (InputError), and neither runs a plugin nor connects."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.headers: tuple[tuple[str, str], ...] = ()
        self._seconds: float | None = None
        self._issued = exec_plugin.Issued()
        self._is_signed_in = not (context.user.plugin or context.user.auth_provider)

        server, user, file = context.server, context.user, str(context.server_file)
        url = http_url(server.server, "https", file=file, field="server")
        # It has no credentials in it, so it may be shown.
        self.address = url._replace(auth=None, query=None, fragment=None).url.rstrip("/")
        if url.auth and not user.username:
            name, _, password = map(unquote, url.auth.partition(":"))
            user = msgspec.structs.replace(user, username=name, password=password)
        cluster = msgspec.to_builtins(server) | {"server": self.address}
        if server.proxy_url:
            self._proxy: Url | None = http_url(
                server.proxy_url, "https", file=file, field="proxy-url"
            )
            cluster["proxy-url"] = self._proxy.url
        else:
            self._proxy = environment_proxy(url)
        # Credentials never cross a network in the clear.
        is_local = is_loopback((url.host or "").strip("[]")) and not self._proxy
        self._is_private = url.scheme == "https" or is_local

        login = msgspec.to_builtins(user) | {"password": user.password}
        if user.token_file:
            login.pop("token", None)
        config = {
            "contexts": [{"name": "-", "context": {"cluster": "-", "user": "-"}}],
            "clusters": [ConfigNode("", {"name": "-", "cluster": cluster}, context.server_file)],
            "users": [ConfigNode("", {"name": "-", "user": login}, context.user_file)],
        }
        super().__init__(config, "-", config_base_path=None)
        self._load()

    def refresh(self, seconds: float) -> None:
        """Brings `headers` and `tls` up to date. A plugin or an OIDC provider gets `seconds`."""
        self._seconds = seconds
        if not self._is_signed_in or self._issued.is_expired:
            self._is_signed_in = False
            self._load()
            self._is_signed_in = True
        else:
            self._set_headers()

    def _load(self) -> None:
        configuration = Configuration(retries=False)
        try:
            self.load_and_set(configuration)
        except (ConfigException, OSError, UnicodeError) as error:
            cause = (
                getattr(error, "strerror", "") or "a file is missing, or a password is not Latin-1"
            )
            raise self._fault("", f"cannot load the credentials: {cause}") from None
        configuration.proxy, configuration.no_proxy = self._proxy and self._proxy.url, ""
        configuration.proxy_headers = self._proxy and proxy_login(self._proxy)
        self.configuration = configuration
        self._set_headers()

    def _set_headers(self) -> None:
        headers = _impersonation(self.context.user)
        if authorization := self.configuration.get_api_key_with_prefix("BearerToken"):
            headers.append(("Authorization", authorization))
        for name, value in headers:
            if not value.isprintable():
                raise self._fault("user", f"the value for the {name} header is not one line")
        # HTTP sends header text as Latin-1, and the server reads the bytes as UTF-8.
        encoded = tuple((name, value.encode().decode("latin-1")) for name, value in headers)
        self.headers = encoded if self._is_private else ()

    def _load_auth_provider_token(self) -> bool:
        user = self.context.user
        if not (provider := user.auth_provider) or user.token or user.token_file:
            return False
        if provider.name != "oidc":
            problem = f"{provider.name!r} is not supported; use an exec plugin"
            raise self._fault("auth-provider", problem)
        if self._seconds is not None:
            self.token = f"Bearer {oidc.id_token(self, self.context, provider, self._seconds)}"
        return True

    def _load_user_token(self) -> bool:
        file = self.context.user.token_file
        try:
            is_found = super()._load_user_token()
        except (OSError, ValueError):
            raise self._fault("tokenFile", f"cannot read {file}") from None
        token = self.token.removeprefix("Bearer ").strip() if is_found else ""
        if file and not token:
            raise self._fault("tokenFile", f"{file} is empty")
        if file:
            # The library reads a token again only once it has expired.
            self.expiry = datetime.now(UTC)
        if token:
            self.token = f"Bearer {token}"
        return bool(token)

    def _load_from_exec_plugin(self) -> bool:
        user = self.context.user
        # kubectl leaves the plugin alone when the user has other credentials.
        if (
            not user.plugin
            or user.username
            or user.client_certificate_data
            or user.client_certificate
        ):
            return False
        if user.plugin.interactive_mode == "Always" and not exec_plugin.has_keyboard():
            raise self._fault("exec", "the plugin needs a terminal, and there is none")
        if self._seconds is not None:
            cluster = self._cluster.value
            self._issued = exec_plugin.run(self.context, cluster, self.authority, self._seconds)
            self._user.value |= self._issued.certificate_fields
            self.token = f"Bearer {self._issued.token.strip()}" if self._issued.token else ""
        return True

    def _load_cluster_info(self) -> None:
        """Keys are on disk for a moment only, where the library would leave them until exit."""
        # The library looks for the user's files beside the cluster's.
        for field in ("client-certificate", "client-key"):
            if field in self._user:
                self._user.value[field] = str(self.context.user_file.parent / self._user[field])
        with _TEMPORARY_FILES, tempfile.TemporaryDirectory() as self._temp_file_path:
            super()._load_cluster_info()
            files = [
                self.__dict__.pop(name, None) for name in ("ssl_ca_cert", "cert_file", "key_file")
            ]
            self.authority: bytes = Path(files[0]).read_bytes() if files[0] else b""
            self.tls = self._tls_context(*files)

    def _tls_context(
        self, authority: str | None, certificate: str | None, key: str | None
    ) -> ssl.SSLContext:
        try:
            # An empty file is no reason to trust the system's authorities.
            tls = trusting(self.authority.decode("ascii", "ignore") + "\n" if authority else "")
        except ssl.SSLError:
            file, field = str(self.context.server_file), "certificate-authority"
            raise InputError("is not a PEM certificate", file=file, field=field) from None
        if self.context.server.insecure_skip_tls_verify:
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        try:
            if certificate:
                tls.load_cert_chain(certificate, key, password=b"")
        except ssl.SSLError:
            problem = "is not a PEM certificate with a matching, unencrypted key"
            raise self._fault("client-certificate", problem) from None
        return tls

    def _fault(self, place: str, problem: str) -> InputError:
        return InputError(problem, file=str(self.context.user_file), field=place)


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
