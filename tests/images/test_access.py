"""Credentials, address guards and faulty registries. Every server here is the test's own."""

import json
import os
import time
from types import SimpleNamespace

import pytest
from hypothesis import given, strategies as st

from backscan.registry.live import transport
from backscan.registry.live.addresses import checked_url, is_public
from backscan.registry.logins import is_for
from backscan.registry.protocol import RegistryError
from backscan.registry.signatures import formats
from backscan.registry.signatures.cosign import claim_of
from backscan.registry.signatures.signed import RejectedError
from scripts.servers.certificates import Authority
from scripts.servers.processes import free_port
from tests.support.image_policies import (
    BASIC,
    PASSWORD,
    by_key,
    docker_config,
    front,
    in_cel,
    pod,
    pull_secret,
    results,
    said,
    tagged,
    verifying,
    wanting,
)


@pytest.fixture
def policy(signed):
    return verifying(by_key(signed.key))


def tokens(request):
    is_known = request.headers["Authorization"] == BASIC or f"token={PASSWORD}" in request.body
    return (200, {}, {"token": "t0ken"}) if is_known else (401, {}, b"")


def test_a_private_registry_takes_each_source_of_credentials(
    registry, signed, policy, tmp_path, monkeypatch
):
    with front(registry, wanting(BASIC, 'Basic realm="r"')) as private:
        image, host = tagged(signed.image, private), private.host
        pulling = pod(image, imagePullSecrets=[{"name": "wrong"}, {"name": "pull"}])
        answer = said(policy, pulling, private, others=[pull_secret("shop", "other.example")])
        assert answer.startswith("error")
        assert "was denied; Secret shop/wrong was not found" in answer
        assert {sent for _, sent in private.requests} == {None}

        held = [pull_secret("shop", host), pull_secret("shop", host, "stale", name="wrong")]
        found = results(policy, [pulling, pod(image, name="without"), *held], private)
        assert [each["result"] for each in found] == ["pass", "error"]

        own = {"secrets": ["pull"], "providers": ["amazon"]}
        for each in (
            verifying(by_key(signed.key), imageRegistryCredentials=own),
            in_cel(signed.key, credentials=own),
        ):
            assert said(each, image, private, others=[pull_secret("kyverno", host)])[:4] == "pass"
            assert "providers amazon are not supported" in said(each, image, private)

        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        (tmp_path / "config.json").write_text(docker_config(f"https://{host}/v1/"))
        assert said(policy, image, private).startswith("pass")
        (tmp_path / "config.json").write_text('{"credsStore": "absent"}')
        assert "docker-credential-absent is missing" in said(policy, image, private)
        assert said(policy, signed.image, registry).startswith("pass")


def test_credentials_go_to_the_token_service_and_along_no_redirect(
    registry, signed, policy, tmp_path, monkeypatch
):
    with front(registry, tokens) as service, front(registry) as storage:
        guard = wanting("Bearer t0ken", f'Bearer realm="{service.url}/token",service="shop"')

        def intercept(request):
            moved = (307, {"Location": storage.url + request.path}, b"")
            return guard(request) or (moved if "/blobs/" in request.path else None)

        with front(registry, intercept) as private:
            subject = pod(tagged(signed.image, private), imagePullSecrets=[{"name": "pull"}])
            held = {"others": [pull_secret("shop", private.host)]}
            for unnamed, named in ((service, storage), (storage, service)):
                unnamed.requests.clear()
                answer = said(policy, subject, private, named, **held)
                assert answer.startswith("error")
                assert f"{unnamed.host} would be asked in plain HTTP" in answer
                assert not unnamed.requests
            assert said(policy, subject, private, service, storage, **held).startswith("pass")
            assert {sent for _, sent in storage.requests} == {None}
            assert {sent for _, sent in private.requests} == {None, "Bearer t0ken"}
            assert "scope=repository%3Ashop%2Fsigned%3Apull" in service.requests[0][0]

            helper = tmp_path / "docker-credential-test"
            answer = json.dumps({"Username": "<token>", "Secret": PASSWORD})
            helper.write_text(f"#!/bin/sh\n[ $(cat) = {private.host} ] && echo '{answer}'\n")
            helper.chmod(0o755)
            helpers = {"credHelpers": {private.host: "test"}}
            (tmp_path / "config.json").write_text(json.dumps(helpers))
            monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
            monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
            assert said(policy, subject, private, service, storage).startswith("pass")


def test_a_local_address_must_be_named_and_its_certificate_trusted(
    registry, signed, policy, tmp_path
):
    authority = Authority()
    (tmp_path / "ca.pem").write_bytes(authority.pem)
    with front(registry, tls=authority.serving("registry.shop.example", tmp_path)[1]) as server:
        image = tagged(signed.image, server)
        for each in (image, image.replace("127.0.0.1", "localhost")):
            assert "has a private or local address" in said(policy, each)
        waived = verifying(
            by_key(signed.key), imageRegistryCredentials={"allowInsecureRegistry": True}
        )
        assert "has a private or local address" in said(waived, image)
        for reply in (
            (307, {"Location": server.url}, b""),
            (401, {"WWW-Authenticate": f'Bearer realm="{server.url}"'}, b""),
        ):
            with front(registry, lambda _, reply=reply: reply) as leading:
                answer = said(policy, tagged(signed.image, leading), leading)
                assert f"{server.host} has a private or local address" in answer
        assert "is not trusted" in said(policy, image, registries=[{"host": "127.0.0.1"}])
        named = [{"host": "*", "ca_file": str(tmp_path / "ca.pem")}]
        # The certificate has the address, and not this name of it.
        answer = said(policy, image.replace("127.0.0.1", "localhost"), registries=named)
        assert "is not trusted" in answer
        assert not server.requests
        assert said(policy, image, registries=named).startswith("pass")


def test_only_public_addresses_are_public():
    public = "8.8.8.8 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808"
    others = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 "
        "168.63.129.16 192.0.0.192 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fd00:ec2::254 "
        "fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:7f00:1::"
    )
    assert list(filter(is_public, f"{public} {others}".split())) == public.split()
    for url in ("http://a.example", "ftp://a.example", "https://u:p@a.example", "a.example", ""):
        with pytest.raises(RegistryError):
            checked_url(url, ())


@pytest.mark.parametrize(
    ("address", "host", "expected"),
    [
        ("https://index.docker.io/v1/", "index.docker.io", True),
        ("docker.io", "index.docker.io", True),
        ("*.shop.example", "eu.shop.example", True),
        ("*.shop.example", "eu.shop.example.other.example", False),
        ("shop.example", "shop.example:5000", False),
        ("shop.example/team", "shop.example", True),
        ("shop.example/te", "shop.example", False),
    ],
)
def test_a_login_is_only_for_its_own_registry(address, host, expected):
    assert is_for(address, host, "team/cart") is expected


@pytest.mark.parametrize(
    ("part", "reply", "words"),
    [
        ("/blobs/", (200, {}, b"{}"), "does not have that digest"),
        ("/blobs/", (404, {}, b""), "lacks the blob"),
        (".sig", (500, {}, b""), "HTTP 500"),
        (".sig", (200, {}, b"<html>"), "cannot be read"),
        (".sig", (200, {}, {"layers": [{"digest": "../../x"}]}), "cannot be read"),
        (".sig", (200, {}, b" " * 5 * 2**20), "more than 4 MiB"),
        (".sig", (200, {}, {"layers": [{"digest": f"sha256:{'0' * 64}"}] * 101}), "more than 100"),
        (".sig", (302, {"Location": "a.sig"}, b""), "redirected more than"),
        (".sig", (429, {"Retry-After": "3600"}, b""), "HTTP 429"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_answer_is_an_error(registry, signed, policy, part, reply, words):
    with front(registry, lambda request: reply if part in request.path else None) as faulty:
        answer = said(policy, tagged(signed.image, faulty), faulty)
    assert answer.startswith("error")
    assert words in answer


def test_it_waits_as_long_as_a_busy_registry_asks(registry, signed, policy):
    times = []

    def intercept(_):
        times.append(time.monotonic())
        return (429, {"Retry-After": "1"}, b"") if len(times) == 1 else None

    with front(registry, intercept) as busy:
        assert said(policy, tagged(signed.image, busy), busy).startswith("pass")
    assert times[1] - times[0] >= 1


def test_a_dead_or_silent_registry_is_an_error_and_is_soon_left_alone(
    registry, signed, policy, monkeypatch
):
    dead = SimpleNamespace(host=f"127.0.0.1:{free_port()}")
    negated = "images.containers.all(i, verifyImageSignatures(i, [attestors.a]) == 0)"
    absorbed = "images.containers.all(i, verifyImageSignatures(i, [attestors.a]) > 0 || true)"
    for each in (policy, in_cel(signed.key, negated), in_cel(signed.key, absorbed)):
        answer = said(each, tagged(signed.image, dead), dead)
        assert answer.startswith("error")
        assert "cannot be reached" in answer
    monkeypatch.setattr(transport, "SILENCE_SECONDS", 0.1)
    with front(registry, lambda request: request.server.closing.wait() and None) as silent:
        pods = [pod(f"{silent.host}/shop/a:{n}", name=f"p{n}") for n in range(60)]
        assert {each["result"] for each in results(policy, pods, silent)} == {"error"}
        assert len(silent.requests) < 20


def test_referrers_are_read_from_the_endpoint_page_by_page(registry, cosigned):
    def intercept(request):
        path, _, query = request.path.partition("?")
        if "/referrers/" in path:
            listed = registry.get("shop/bundled", f"manifests/sha256-{path[-64:]}")
            link = {"Link": f'<{path}?page=2>; rel="next"'}
            return (200, {}, listed) if query else (200, link, {"manifests": []})
        return (404, {}, b"") if "/sha256-" in path else None

    with front(registry, intercept) as modern:
        image = tagged(cosigned.bundled, modern)
        assert said(verifying(by_key(cosigned.key)), image, modern).startswith("pass")


_NAMES = st.sampled_from(
    [
        *("dsseEnvelope", "verificationMaterial", "payloadType", "payload", "signatures", "sig"),
        *("certificate", "rawBytes", "critical", "type", "image", "Payload", "logID"),
    ]
)
_JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "e30=", "application/vnd.in-toto+json"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_NAMES, inner, max_size=4),
)


@given(st.sampled_from([formats.BUNDLE, formats.ENVELOPE, formats.SIMPLE_SIGNING]), _JSON, _JSON)
def test_any_attachment_is_rejected_and_breaks_nothing(media_type, content, promise):
    annotations = {"dev.cosignproject.cosign/signature": ""}
    annotations["dev.sigstore.cosign/bundle"] = json.dumps(promise) if promise else ""
    with pytest.raises(RejectedError):
        claim_of(formats.read(media_type, json.dumps(content).encode(), annotations))
