"""Kyverno's functions that encode, decode and hash."""

import base64
import hashlib
from functools import partial
from typing import Any

from backscan.errors import InputError
from backscan.languages.jmespath.functions.signatures import Library
from backscan.values.json_text import read_json

library = Library()
library.add("parse_json", read_json, "string")


@library.define("string")
def base64_encode(text: str) -> str:
    return base64.b64encode(_bytes(text)).decode()


@library.define("string")
def base64_decode(text: str) -> str:
    """Bytes that are not UTF-8 are kept, so that encoding or hashing the result is exact."""
    encoded = text.replace("\n", "").replace("\r", "")
    if len(encoded) % 4 or encoded.endswith("==="):
        raise ValueError("the argument is not padded base64")
    return base64.b64decode(encoded, validate=True).decode(errors="surrogateescape")


@library.define("string")
def parse_yaml(text: str) -> Any:
    """Only the first document counts."""
    from backscan.files import yaml_text

    try:
        return next(iter(yaml_text.parse_yaml(text)), None)
    except InputError:
        raise ValueError("the argument is not YAML") from None


@library.define("string")
def x509_decode(pem: str) -> Any:
    from backscan.values.certificates import decode_certificate

    return decode_certificate(pem)


def _digest(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, _bytes(text), usedforsecurity=False).hexdigest()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


for _algorithm in ("md5", "sha1", "sha256"):
    library.add(_algorithm, partial(_digest, _algorithm), "string")
