"""One registry, with images that the real cosign has signed."""

import json
import socket
from types import SimpleNamespace

import pytest

from backscan.values.hosts import is_loopback
from scripts.servers.binaries import NoBuildsError, find_image_tools
from scripts.servers.registry import Registry, new_key, public_pem
from tests.support.skipping import skip_unless_in_ci


@pytest.fixture(autouse=True)
def _only_loopback(monkeypatch):
    resolve, asked = socket.getaddrinfo, []

    def guarded(host, *arguments, **options):
        if not is_loopback(host):
            asked.append(host)
            raise socket.gaierror
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.delenv("DOCKER_CONFIG", raising=False)
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    yield
    assert not asked


@pytest.fixture(scope="session")
def registry():
    try:
        tools = find_image_tools()
    except NoBuildsError as error:
        skip_unless_in_ci(f"NOT TESTED AGAINST A REAL REGISTRY: {error}")
    with Registry(tools) as server:
        yield server


@pytest.fixture(scope="session")
def signed(registry):
    """An image with a signature by tag, and the key."""
    key, image = new_key(), registry.push("shop/signed")
    registry.sign(image, key)
    return SimpleNamespace(image=image, key=public_pem(key), private_key=key)


@pytest.fixture(scope="session")
def cosigned(registry):
    registry.cosign("generate-key-pair")
    (registry.folder / "scan.json").write_text(json.dumps({"critical": 0}))
    (registry.folder / "later.json").write_text(json.dumps({"critical": 3}))
    offline = ("-y", "--key", "cosign.key", "--use-signing-config=false", "--tlog-upload=false")
    scan = ("--type", "https://shop.example/scan", "--predicate")
    sign, attest = ("sign", "-a", "env=prod"), ("attest", *scan, "scan.json")
    by_tag = "--new-bundle-format=false"
    recipes = {
        "by_tag": [(*sign, by_tag), (*attest, by_tag)],
        "bundled": [sign, attest],
        "only_attested": [attest],
        "contradicted": [(*attest, by_tag), ("attest", *scan, "later.json")],
    }
    images = {name: registry.push(f"shop/{name}") for name in recipes}
    for name, commands in recipes.items():
        for command in commands:
            registry.cosign(*command, *offline, images[name])
    return SimpleNamespace(key=(registry.folder / "cosign.pub").read_text(), **images)
