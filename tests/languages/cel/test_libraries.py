"""The libraries of Kubernetes and Kyverno. The odd answers here are Kyverno's own."""

import re

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from backscan import clock
from scripts.servers.certificates import self_signed
from tests.support.expressions import assert_fails, assert_gives, evaluate

DIGEST = "sha256:" + "ab" * 32


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[[1, 2].sum(), [].sum(), [1, 2.5].max(), ['b', 'a'].min()]", [3, 0, 2.5, "a"]),
        ("[[1, 1, 2].isSorted(), [2, 1].isSorted()]", [True, False]),
        ("[[1, 2, 1].indexOf(1), [1, 2, 1].lastIndexOf(1), [1].indexOf(true)]", [0, 2, -1]),
        ("['a12'.find('[0-9]+'), 'a'.find('[0-9]')]", ["12", ""]),
        ("['1 2 3'.findAll('[0-9]', 2), 'baac'.findAll('a*')]", [["1", "2"], ["", "aa", ""]]),
        ("[isQuantity('1Gi'), isQuantity('1GB')]", [True, False]),
        ("quantity('1Gi') == quantity('1024Mi')", True),
        ("quantity('1Gi').isGreaterThan(quantity('1G'))", True),
        ("[quantity('1').compareTo(quantity('2')), sign(quantity('-1m'))]", [-1, -1]),
        ("quantity('1.5k').add(2).sub(quantity('1k')).asInteger()", 502),
        ("['1000m', '1.5Gi', '10E'].exists(q, quantity(q).isInteger())", False),
        ("['250m', '0.7'].map(q, quantity(q).asApproximateFloat())", [0.25, 0.7000000000000001]),
        ("[isSemver('1.2.3'), isSemver('v1.2'), isSemver('v1.02', true)]", [True, False, True]),
        ("semver('1.10.0').isGreaterThan(semver('1.10.0-rc.1'))", True),
        ("cel.bind(v, semver('1.2.3'), [v.major(), v.minor(), v.patch()])", [1, 2, 3]),
        ("['/a', 'mailto:a', 'a', 'http://a b', '/%zz'].filter(u, isURL(u))", ["/a", "mailto:a"]),
        (
            "cel.bind(u, url('HTTPS://me@[::1]:80/a b?k=1&k=2#top'), [u.getScheme(), u.getHost(), "
            "u.getHostname(), u.getPort(), u.getEscapedPath(), u.getQuery()])",
            ["https", "[::1]:80", "::1", "80", "/a%20b", {"k": ["1", "2"]}],
        ),
        ("['::1', '01.2.3.4', 'fe80::1%a', '::ffff:1.2.3.4'].filter(a, isIP(a))", ["::1"]),
        ("[ip.isCanonical('2001:DB8::1'), ip('10.0.0.1').isGlobalUnicast()]", [False, True]),
        ("ip('ff02::1').isLinkLocalMulticast() && ip('::1').family() == 6", True),
        (
            "['10.9.0.1', '11.0.0.1', '::1'].filter(a, cidr('10.0.0.0/8').containsIP(a))",
            ["10.9.0.1"],
        ),
        ("cidr('10.0.0.0/16').containsCIDR('10.0.0.0/8')", False),
        (
            "[string(cidr('10.1.2.3/8').masked()), string(cidr('10.1.2.3/8').ip())]",
            ["10.0.0.0/8", "10.1.2.3"],
        ),
        ("format.named('unknown').hasValue()", False),
        ("jsonpatch.escapeKey('a/b~c')", "a~1b~0c"),
        ("[md5(''), sha1(''), sha256('')].map(h, h.substring(0, 4))", ["d41d", "da39", "e3b0"]),
        ("parseServiceAccount('system:serviceaccount:ci:a')", {"Namespace": "ci", "Name": "a"}),
        ("parseServiceAccount('oidc:me').Name", ""),
        ("listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v')", {"a": 1}),
        ("json.unmarshal('{\"a\": [1]}')", {"a": [1.0]}),
        ("[yaml.parse('a: yes\\nb: 1'), yaml.parse('')]", [{"a": True, "b": 1.0}, None]),
        ("time.toCron(time.truncate(timestamp(5000), duration('1h')))", "0 1 1 1 4"),
    ],
)
def test_values(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("[].min()", "min called on empty list"),
        ("[1, 2.0].sum()", "no such overload"),
        ("quantity('lots')", "quantities must match"),
        ("quantity('500m').asInteger()", "cannot convert value to integer"),
        ("quantity('1') < quantity('2')", "no such overload"),
        ("semver('1')", "not a semantic version"),
        ("url('example.com')", "invalid URI for request"),
        ("cidr('10.0.0.0/33')", "prefix length"),
        ("image('UPPER')", "could not parse reference"),
        ("json.unmarshal('NaN')", "invalid JSON"),
        ("yaml.parse('a: [')", "invalid YAML"),
        ("x509.decode('text')", "not a certificate"),
        ("random('(')", "error parsing regexp"),
        (
            "authorizer.group('').resource('pods').check('get').allowed()",
            "authorizer is not supported",
        ),
    ],
)
def test_errors(text, problem):
    assert_fails(text, problem)


@pytest.mark.parametrize(
    ("name", "valid", "invalid"),
    [
        ("dns1123Label", "1-a", "a.b"),
        ("dns1123Label", "a" * 63, "a" * 64),
        ("dns1123Subdomain", "a.b", "a..b"),
        ("dns1035Label", "a-1", "1-a"),
        ("dns1123LabelPrefix", "web-", "-"),
        ("qualifiedName", "example.com/My_name", "a/b/c"),
        ("labelValue", "", "-a"),
        ("uri", "https://example.com", "example.com"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123e4567"),
        ("byte", "YQ==", "YQ"),
        ("date", "2024-02-29", "2023-02-29"),
        ("datetime", "2024-02-29T00:00:00Z", "2024-02-29T24:00:00Z"),
    ],
)
def test_named_formats(name, valid, invalid):
    assert_gives(f"format.{name}().validate(given).hasValue()", False, given=valid)
    assert evaluate(f"format.named('{name}').value().validate(given).value()", given=invalid)


def test_a_name_is_refused_in_the_api_servers_words():
    (reason,) = evaluate("format.dns1035Label().validate('1-a').value()")
    assert reason.startswith("a DNS-1035 label must consist of lower case alphanumeric characters")


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("nginx", ["index.docker.io", "library/nginx", "latest", "latest"]),
        ("docker.io/shop/cart:1", ["index.docker.io", "shop/cart", "1", "1"]),
        ("localhost/cart", ["index.docker.io", "localhost/cart", "latest", "latest"]),
        ("mirror:5000/cart", ["mirror:5000", "cart", "latest", "latest"]),
        (f"example.com/cart:1@{DIGEST}", ["example.com", "cart", "", DIGEST]),
    ],
)
def test_image_references(reference, parts):
    text = "cel.bind(i, image(name), [i.registry(), i.repository(), i.tag(), i.identifier()])"
    assert_gives(text, parts, name=reference)


def test_time_and_chance_come_from_the_clock():
    before = clock.readings
    assert_gives("time.now() > timestamp('2024-01-01T00:00:00Z')", True)
    assert re.fullmatch("[0-9a-z]{8}-[ab]{3}", evaluate("random() + random('-[ab]{3}')"))
    assert clock.readings == before + 3


def test_a_certificate_is_decoded():
    pem = self_signed(rsa.generate_private_key(65537, 2048))
    text = "cel.bind(c, x509.decode(pem), [c.Issuer.CommonName, c.NotAfter, c.SerialNumber])"
    assert_gives(text, ["shop.example", "2034-01-01T00:00:00Z", 77.0], pem=pem)
