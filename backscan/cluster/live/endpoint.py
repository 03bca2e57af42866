"""Where an API server is, and how it proves who it is."""

import base64
import ssl
import tempfile
from pathlib import Path

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from backscan.cluster.live.kubeconfig import Access
from backscan.errors import InputError
from backscan.values.hosts import is_loopback

_SCHEMES = ("https", "http")


class Endpoint:
    """`address` has no credentials in it, so it may be shown."""

    def __init__(self, access: Access) -> None:
        server = access.server
        self._file = str(access.server_file)
        self.url = self._parsed(server.server, "server")
        self.address = self.url._replace(auth=None, query=None, fragment=None).url.rstrip("/")
        self.proxy = self._parsed(server.proxy_url, "proxy-url").url if server.proxy_url else None
        self.server_name = server.tls_server_name
        self.verifies = not server.insecure_skip_tls_verify
        self.authority = file_or_data(
            access.server_file,
            "certificate-authority",
            server.certificate_authority,
            server.certificate_authority_data,
        )
        if self.authority:
            self.tls_context()

    @property
    def is_loopback(self) -> bool:
        return is_loopback((self.url.host or "").strip("[]"))

    @property
    def is_private(self) -> bool:
        """Whether credentials may be sent: never in the clear over a network."""
        return self.url.scheme == "https" or self.is_loopback

    def tls_context(self, certificate: bytes = b"") -> ssl.SSLContext:
        """`certificate` is the client's own, followed by its key."""
        # Not the default context, whose strict mode refuses many clusters' authorities.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if not self.verifies:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        elif not self.authority:
            context.load_default_certs()
        else:
            try:
                context.load_verify_locations(cadata=self.authority.decode("ascii", "ignore"))
            except (ssl.SSLError, ValueError):
                raise InputError(
                    "is not a PEM certificate", file=self._file, field="certificate-authority"
                ) from None
        if certificate:
            # OpenSSL reads keys from files only. This one is private and gone at once.
            with tempfile.NamedTemporaryFile() as file:
                file.write(certificate)
                file.flush()
                context.load_cert_chain(file.name, password=b"")
        return context

    def _parsed(self, text: str, field: str) -> Url:
        try:
            url = parse_url(text if "://" in text else f"https://{text}")
        except LocationParseError:
            url = Url()
        # An "@" further on is the end of a password with a "/" in it.
        if not url.host or url.scheme not in _SCHEMES or "@" in url._replace(auth=None).url:
            raise InputError("is not an https or http address", file=self._file, field=field)
        return url


def file_or_data(kubeconfig: Path, field: str, file: str, data: str = "") -> bytes:
    """A value that a kubeconfig gives as a path from its own folder, or in place as base64."""
    if data:
        try:
            return base64.b64decode("".join(data.split()), validate=True)
        except ValueError:
            raise InputError("is not base64", file=str(kubeconfig), field=f"{field}-data") from None
    try:
        return (kubeconfig.parent / file).read_bytes() if file else b""
    except OSError as error:
        # A key pasted into the wrong field must not be printed as a file name.
        shown = file if len(file) < 200 and file.isprintable() else "the file"
        problem = f"cannot read {shown}: {error.strerror}"
        raise InputError(problem, file=str(kubeconfig), field=field) from None
