"""Throwaway keys and certificates."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import NameOID

from scripts.servers.processes import LOOPBACK


def private_key_pem(key=None):
    key = key or _new_key()
    return key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())


def self_signed(key, *extensions):
    """PEM text with fixed fields, which tests read back."""
    name = x509.Name.from_rfc4514_string("CN=shop.example,O=Shop")
    start, end = (datetime(year, 1, 1, tzinfo=UTC) for year in (2024, 2034))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 77, start, end)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()


class Authority:
    def __init__(self, parent=None):
        self._key = _new_key()
        self._name = _name("intermediate" if parent else "test authority", "backscan")
        self.pem = (parent or self)._sign(self._name, self._key, is_authority=True)

    def serving(self, host, folder):
        """A server's certificate for that name and for loopback, and a TLS context that has it."""
        key, path = _new_key(), folder / "serving.pem"
        names = [x509.DNSName(host), x509.IPAddress(ip_address(LOOPBACK))]
        certificate = self._sign(_name(host, "backscan"), key, is_authority=False, names=names)
        path.write_bytes(certificate + self.pem + private_key_pem(key))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(path)
        return certificate, tls

    def issue(self, user, group):
        """A client's certificate and key, as PEM."""
        key = _new_key()
        return self._sign(_name(user, group), key, is_authority=False), private_key_pem(key)

    def _sign(self, subject, key, *, is_authority, names=()):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(hours=1),
            not_valid_after=now + timedelta(days=30),
        ).add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        if names:
            builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)


def _new_key():
    return ec.generate_private_key(ec.SECP256R1())


def _name(common_name, organisation):
    parts = {NameOID.COMMON_NAME: common_name, NameOID.ORGANIZATION_NAME: organisation}
    return x509.Name([x509.NameAttribute(oid, text) for oid, text in parts.items()])
