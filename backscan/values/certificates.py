"""An X.509 certificate as JSON, in the shape of Go's `x509.Certificate`."""

from base64 import b64encode
from collections.abc import Iterable
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from cryptography.x509.oid import AuthorityInformationAccessOID

from backscan.objects import Json

_Extension = TypeVar("_Extension", bound=x509.ExtensionType)

_NAME_LISTS = {
    "Country": x509.NameOID.COUNTRY_NAME,
    "Organization": x509.NameOID.ORGANIZATION_NAME,
    "OrganizationalUnit": x509.NameOID.ORGANIZATIONAL_UNIT_NAME,
    "Locality": x509.NameOID.LOCALITY_NAME,
    "Province": x509.NameOID.STATE_OR_PROVINCE_NAME,
    "StreetAddress": x509.NameOID.STREET_ADDRESS,
    "PostalCode": x509.NameOID.POSTAL_CODE,
}
# The numbers in these tables are the values of Go's constants.
_SIGNATURES = {
    **{f"1.2.840.113549.1.1.{arc}": n for arc, n in ((4, 2), (5, 3), (11, 4), (12, 5), (13, 6))},
    **{f"1.2.840.10045.4.{arc}": n for arc, n in (("1", 9), ("3.2", 10), ("3.3", 11), ("3.4", 12))},
    "1.3.101.112": 16,
}
_PSS_SIGNATURES = {"sha256": 13, "sha384": 14, "sha512": 15}
_PURPOSES = {
    "2.5.29.37.0": 0,
    **{f"1.3.6.1.5.5.7.3.{number}": number for number in range(1, 10)},
    "1.3.6.1.4.1.311.10.3.3": 10,
    "2.16.840.1.113730.4.1": 11,
    "1.3.6.1.4.1.311.2.1.22": 12,
    "1.3.6.1.4.1.311.61.1.1": 13,
}
_KEY_USES = (
    *("digital_signature", "content_commitment", "key_encipherment", "data_encipherment"),
    *("key_agreement", "key_cert_sign", "crl_sign", "encipher_only", "decipher_only"),
)
_UNREADABLE = (
    ValueError,
    UnsupportedAlgorithm,
    x509.DuplicateExtension,
    x509.InvalidVersion,
    x509.UnsupportedGeneralNameType,
)


def decode_certificate(pem: str) -> Json:
    """Raises `ValueError` for anything but a certificate with an RSA key, as Kyverno does."""
    try:
        certificate = x509.load_pem_x509_certificate(pem.encode())
        key = certificate.public_key()
        fields = _basics(certificate) | _uses(certificate) | _names(certificate)
        fields |= _name_constraints(certificate) | _policies(certificate) | _sources(certificate)
    except _UNREADABLE:
        raise ValueError("the text is not a certificate in PEM") from None
    if not isinstance(key, RSAPublicKey):
        raise ValueError("the certificate must have an RSA key")
    key_info = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return fields | {
        "PublicKey": {"N": str(key.public_numbers().n), "E": key.public_numbers().e},
        "PublicKeyAlgorithm": 1,
        "RawSubjectPublicKeyInfo": _base64(key_info),
    }


def _basics(certificate: x509.Certificate) -> Json:
    algorithm = _SIGNATURES.get(certificate.signature_algorithm_oid.dotted_string, 0)
    if certificate.signature_algorithm_oid == x509.SignatureAlgorithmOID.RSASSA_PSS:
        algorithm = _PSS_SIGNATURES.get(
            getattr(certificate.signature_hash_algorithm, "name", ""), 0
        )
    serial = certificate.serial_number
    extensions = certificate.extensions
    return {
        "Raw": _base64(certificate.public_bytes(Encoding.DER)),
        "RawTBSCertificate": _base64(certificate.tbs_certificate_bytes),
        "RawSubject": _base64(certificate.subject.public_bytes()),
        "RawIssuer": _base64(certificate.issuer.public_bytes()),
        "Signature": _base64(certificate.signature),
        "SignatureAlgorithm": algorithm,
        "Version": certificate.version.value + 1,
        "SerialNumber": serial if abs(serial) < 2**53 else float(serial),
        "Subject": _distinguished_name(certificate.subject),
        "Issuer": _distinguished_name(certificate.issuer),
        "NotBefore": certificate.not_valid_before_utc.isoformat().replace("+00:00", "Z"),
        "NotAfter": certificate.not_valid_after_utc.isoformat().replace("+00:00", "Z"),
        "Extensions": _listed(
            {"Id": _arcs(e.oid), "Critical": e.critical, "Value": _base64(e.value.public_bytes())}
            for e in extensions
        ),
        "ExtraExtensions": None,
        "UnhandledCriticalExtensions": _listed(
            _arcs(extension.oid)
            for extension in extensions
            if extension.critical and isinstance(extension.value, x509.UnrecognizedExtension)
        ),
    }


def _distinguished_name(name: x509.Name) -> Json:
    def values(oid: x509.ObjectIdentifier) -> list[str]:
        return [str(attribute.value) for attribute in name.get_attributes_for_oid(oid)]

    return {field: values(oid) or None for field, oid in _NAME_LISTS.items()} | {
        "CommonName": ["", *values(x509.NameOID.COMMON_NAME)][-1],
        "SerialNumber": ["", *values(x509.NameOID.SERIAL_NUMBER)][-1],
        "Names": _listed({"Type": _arcs(part.oid), "Value": str(part.value)} for part in name),
        "ExtraNames": None,
    }


def _uses(certificate: x509.Certificate) -> Json:
    constraints = _find(certificate, x509.BasicConstraints)
    usage = _find(certificate, x509.KeyUsage)
    # The last two uses can be read only along with key agreement.
    uses = _KEY_USES if usage and usage.key_agreement else _KEY_USES[:-2]
    purposes = list(_find(certificate, x509.ExtendedKeyUsage) or ())
    depth = constraints.path_length if constraints else 0
    return {
        "BasicConstraintsValid": constraints is not None,
        "IsCA": bool(constraints and constraints.ca),
        "MaxPathLen": -1 if depth is None else depth,
        "MaxPathLenZero": constraints is not None and depth == 0,
        "KeyUsage": sum(getattr(usage, use, 0) << bit for bit, use in enumerate(uses)),
        "ExtKeyUsage": _listed(_PURPOSES.get(oid.dotted_string) for oid in purposes),
        "UnknownExtKeyUsage": _listed(
            _arcs(oid) for oid in purposes if oid.dotted_string not in _PURPOSES
        ),
    }


def _names(certificate: x509.Certificate) -> Json:
    names = _find(certificate, x509.SubjectAlternativeName)
    subject_key = _find(certificate, x509.SubjectKeyIdentifier)
    authority_key = _find(certificate, x509.AuthorityKeyIdentifier)
    return {
        "DNSNames": _listed(_of_type(names, x509.DNSName)),
        "EmailAddresses": _listed(_of_type(names, x509.RFC822Name)),
        "IPAddresses": _listed(map(str, _of_type(names, x509.IPAddress))),
        "URIs": _listed(map(_url, _of_type(names, x509.UniformResourceIdentifier))),
        "SubjectKeyId": subject_key and _base64(subject_key.digest),
        "AuthorityKeyId": authority_key and _base64(authority_key.key_identifier),
    }


def _name_constraints(certificate: x509.Certificate) -> Json:
    constraints = _find(certificate, x509.NameConstraints)
    fields: Json = {
        "PermittedDNSDomainsCritical": any(
            extension.critical
            for extension in certificate.extensions
            if extension.value is constraints
        )
    }
    for side in ("Permitted", "Excluded"):
        names = getattr(constraints, f"{side.lower()}_subtrees", None)
        fields |= {
            f"{side}DNSDomains": _listed(_of_type(names, x509.DNSName)),
            f"{side}EmailAddresses": _listed(_of_type(names, x509.RFC822Name)),
            f"{side}URIDomains": _listed(_of_type(names, x509.UniformResourceIdentifier)),
            f"{side}IPRanges": _listed(
                {"IP": str(network.network_address), "Mask": _base64(network.netmask.packed)}
                for network in _of_type(names, x509.IPAddress)
            ),
        }
    return fields


def _policies(certificate: x509.Certificate) -> Json:
    oids = [entry.policy_identifier for entry in _find(certificate, x509.CertificatePolicies) or ()]
    constraints = _find(certificate, x509.PolicyConstraints)
    any_policy = _find(certificate, x509.InhibitAnyPolicy)
    counts = {
        "InhibitAnyPolicy": any_policy and any_policy.skip_certs,
        "InhibitPolicyMapping": constraints and constraints.inhibit_policy_mapping,
        "RequireExplicitPolicy": constraints and constraints.require_explicit_policy,
    }
    return {
        "Policies": _listed(oid.dotted_string for oid in oids),
        "PolicyIdentifiers": _listed(map(_arcs, oids)),
        "PolicyMappings": None,
        **{name: count or 0 for name, count in counts.items()},
        **{f"{name}Zero": count == 0 for name, count in counts.items()},
    }


def _sources(certificate: x509.Certificate) -> Json:
    access = _find(certificate, x509.AuthorityInformationAccess) or ()
    points = _find(certificate, x509.CRLDistributionPoints) or ()
    methods = AuthorityInformationAccessOID
    places = {
        "OCSPServer": [a.access_location for a in access if a.access_method == methods.OCSP],
        "IssuingCertificateURL": [
            a.access_location for a in access if a.access_method == methods.CA_ISSUERS
        ],
        "CRLDistributionPoints": [name for point in points for name in point.full_name or ()],
    }
    return {
        field: _listed(_of_type(names, x509.UniformResourceIdentifier))
        for field, names in places.items()
    }


def _url(text: str) -> Json:
    url = urlsplit(text)
    opaque = bool(url.scheme) and not url.netloc and not url.path.startswith("/")
    return {
        "Scheme": url.scheme,
        "Opaque": url.path if opaque else "",
        "User": None if url.username is None else {},
        "Host": url.netloc.rpartition("@")[2],
        "Path": "" if opaque else unquote(url.path),
        "RawPath": "",
        "OmitHost": False,
        "ForceQuery": text.endswith("?"),
        "RawQuery": url.query,
        "Fragment": unquote(url.fragment),
        "RawFragment": "",
    }


def _find(certificate: x509.Certificate, kind: type[_Extension]) -> _Extension | None:
    return next((e.value for e in certificate.extensions if isinstance(e.value, kind)), None)


def _of_type(names: Iterable[x509.GeneralName] | None, kind: type) -> list[Any]:
    return [name.value for name in names or () if isinstance(name, kind)]


def _listed(values: Iterable[Any]) -> list[Any] | None:
    return [value for value in values if value is not None] or None


def _arcs(oid: x509.ObjectIdentifier) -> list[int]:
    return [int(arc) for arc in oid.dotted_string.split(".")]


def _base64(data: bytes | None) -> str | None:
    return None if data is None else b64encode(data).decode()
