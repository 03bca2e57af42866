import pytest
from hypothesis import given, strategies as st

from backscan.languages.jmespath.query import compile_query
from backscan.values.images import default_registry, parse_image

DIGEST = "sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        pytest.param("cart", ("docker.io", "cart", "latest", ""), id="defaults"),
        pytest.param("shop/cart:1.4", ("docker.io", "shop/cart", "1.4", ""), id="no-registry"),
        pytest.param(
            "mirror:5000/cart", ("mirror:5000", "cart", "latest", ""), id="port-is-no-tag"
        ),
        pytest.param("localhost/cart", ("localhost", "cart", "latest", ""), id="localhost"),
        pytest.param(f"cart@{DIGEST}", ("docker.io", "cart", "", DIGEST), id="digest-needs-no-tag"),
    ],
)
def test_an_image_splits_into_its_parts(text, parts):
    assert parse_image(text) == parts


def test_the_reference_prefers_the_digest():
    image = parse_image(f"registry.example/shop/cart:1@{DIGEST}")
    assert image.name == "cart"
    assert image.reference == f"registry.example/shop/cart@{DIGEST}"
    assert image.reference_with_tag == "registry.example/shop/cart:1"


@pytest.mark.parametrize("text", ["", "Cart", "cart:", "cart@sha256:abc", "shop//cart", "a b"])
def test_other_text_is_no_image(text):
    assert parse_image(text) is None


@given(
    st.lists(st.sampled_from(["a", "b.io", "/", ":1", "-", "A", f"@{DIGEST}"]), max_size=6).map(
        "".join
    )
)
def test_a_reference_reads_back_as_itself(text):
    image = parse_image(text)
    assert image is None or parse_image(image.reference).reference == image.reference


def test_the_default_registry_holds_inside_its_block_for_images_that_name_none():
    normalized = compile_query("[image_normalize('cart'), image_normalize('docker.io/cart')]")
    with default_registry("mirror.example:5000"):
        assert normalized.search({}) == ["mirror.example:5000/cart:latest", "docker.io/cart:latest"]
    assert normalized.search({}) == ["docker.io/cart:latest"] * 2
