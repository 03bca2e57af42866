from ipaddress import ip_address, ip_network

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from backscan.languages.jmespath.query import compile_query
from backscan.values.certificates import decode_certificate
from scripts.servers.certificates import self_signed


@pytest.fixture(scope="module")
def key():
    return rsa.generate_private_key(65537, 2048)


def test_a_policy_reads_the_fields_by_their_names_in_go(key):
    query = compile_query(
        "x509_decode(@).[Subject.CommonName, Issuer.Organization, SerialNumber, NotAfter,"
        " PublicKey.N, SignatureAlgorithm, IsCA, DNSNames]"
    )
    modulus = str(key.public_key().public_numbers().n)
    expected = ["shop.example", ["Shop"], 77, "2034-01-01T00:00:00Z", modulus, 4, False, None]
    assert query.search(self_signed(key)) == expected


@pytest.mark.parametrize(
    ("extension", "fields"),
    [
        (
            x509.BasicConstraints(True, None),
            {"IsCA": True, "MaxPathLen": -1, "MaxPathLenZero": False},
        ),
        (x509.BasicConstraints(True, 0), {"MaxPathLen": 0, "MaxPathLenZero": True}),
        (x509.KeyUsage(True, False, True, *[False] * 6), {"KeyUsage": 5}),
        (
            x509.ExtendedKeyUsage([x509.OID_CLIENT_AUTH, x509.ObjectIdentifier("1.2.3")]),
            {"ExtKeyUsage": [2], "UnknownExtKeyUsage": [[1, 2, 3]]},
        ),
        (
            x509.SubjectAlternativeName(
                [x509.DNSName("a.example"), x509.IPAddress(ip_address("::1"))]
            ),
            {"DNSNames": ["a.example"], "IPAddresses": ["::1"], "URIs": None},
        ),
        (
            x509.NameConstraints(None, [x509.IPAddress(ip_network("10.0.0.0/8"))]),
            {"ExcludedIPRanges": [{"IP": "10.0.0.0", "Mask": "/wAAAA=="}]},
        ),
        (x509.SubjectKeyIdentifier(b"abc"), {"SubjectKeyId": "YWJj"}),
    ],
)
def test_extensions_become_fields(key, extension, fields):
    decoded = decode_certificate(self_signed(key, extension))
    assert {name: decoded[name] for name in fields} == fields


def test_only_rsa_keys_are_read():
    with pytest.raises(ValueError, match="RSA"):
        decode_certificate(self_signed(ec.generate_private_key(ec.SECP256R1())))


def test_a_damaged_certificate_is_refused(key):
    with pytest.raises(ValueError, match="not a certificate"):
        decode_certificate(self_signed(key).replace("MII", "MIJ", 1))
