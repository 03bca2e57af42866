"""Kyverno's small libraries: hashes, users, JSON, YAML, time, chance and certificates."""

import hashlib
import json
import math
from functools import partial
from typing import Any

from backscan import clock
from backscan.errors import EvaluationError, InputError
from backscan.languages.cel.export import to_json
from backscan.languages.cel.frames import CostLimitError, weight
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import Duration, Timestamp, kind_of, no_overload
from backscan.values.json_text import write_json
from backscan.values.times import Instant

library = Library()

_SERVICE_ACCOUNT = "system:serviceaccount:"
_LONGEST_RANDOM_TEXT = 4096
_CERTIFICATE_STEPS = 200


def _hash(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()


for _algorithm in ("md5", "sha1", "sha256"):
    for _name in (_algorithm, f"hash.{_algorithm}"):
        library.function(_name, str)(partial(_hash, _algorithm))


@library.function("user.parseServiceAccount", str)
@library.function("parseServiceAccount", str)
def _service_account(user: str) -> dict[str, str]:
    namespace, colon, name = user.removeprefix(_SERVICE_ACCOUNT).partition(":")
    if not colon or not user.startswith(_SERVICE_ACCOUNT):
        namespace = name = ""
    return {"Namespace": namespace, "Name": name}


@library.function("transform.listObjToMap", list, list, str, str)
@library.function("listObjToMap", list, list, str, str)
def _zip_fields(keys: list[Any], values: list[Any], key: str, value: str) -> dict[str, Any]:
    if len(keys) != len(values):
        raise EvaluationError("listObjToMap must take lists of equal length")
    if any(kind_of(entry) is not dict for entry in (*keys, *values)):
        raise no_overload("listObjToMap", keys, values, key, value)
    if any(type(entry.get(key)) is not str for entry in keys):
        raise EvaluationError(f"listObjToMap needs a string under '{key}' in each object of keys")
    return {left[key]: right.get(value) for left, right in zip(keys, values, strict=True)}


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError("a number is out of range")
    return float(text)


@library.function("json.unmarshal", str, cost=lambda text: len(text) // 4)
def _parse_json(text: str) -> Any:
    """Every number becomes a double, as in Kyverno."""
    try:
        return json.loads(text, parse_int=_finite, parse_float=_finite, parse_constant=_finite)
    except ValueError as error:
        raise EvaluationError(f"invalid JSON: {error}") from None


@library.function("json.marshal", object, cost=weight)
def _write_json(value: Any) -> str:
    return _json_text(to_json(value))


def _json_text(value: Any) -> str:
    """As Go writes it. An integer keeps all its digits, which a double would not."""
    if isinstance(value, dict):
        pairs = (f"{write_json(key)}:{_json_text(value[key])}" for key in sorted(value))
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_json_text, value)) + "]"
    return str(value) if type(value) is int else write_json(value)


@library.function("yaml.parse", str, cost=len)
def _parse_yaml(text: str) -> Any:
    from backscan.files.yaml_text import parse_yaml

    try:
        documents = parse_yaml(text)
    except InputError as error:
        raise EvaluationError(f"invalid YAML: {error}") from None
    return _parse_json(json.dumps(documents[0])) if documents else None


@library.function("time.now")
def _now() -> Timestamp:
    return Timestamp(Instant.of(clock.now()).nanoseconds)


@library.function("time.truncate", Timestamp, Duration)
def _truncate(moment: Timestamp, step: Duration) -> Timestamp:
    return Timestamp(*Instant(moment.nanos, moment.offset).truncated(step.nanos))


@library.function("time.toCron", Timestamp)
def _to_cron(moment: Timestamp) -> str:
    return Instant(moment.nanos, moment.offset).to_cron()


def _random_cost(pattern: str = "") -> int:
    return _LONGEST_RANDOM_TEXT + len(pattern)


@library.function("random", cost=_random_cost)
@library.function("random", str, cost=_random_cost)
@library.function("random.random", cost=_random_cost)
@library.function("random.random", str, cost=_random_cost)
def _random(pattern: str = "[0-9a-z]{8}") -> str:
    from backscan.values.random_text import random_text

    try:
        text = random_text(pattern)
    except ValueError as error:
        raise EvaluationError(str(error)) from None
    except EvaluationError:
        raise CostLimitError from None
    if len(text) > _LONGEST_RANDOM_TEXT:
        raise CostLimitError
    return text


@library.function("x509.decode", str, cost=lambda pem: _CERTIFICATE_STEPS + len(pem) // 16)
def _decode_certificate(pem: str) -> Any:
    from backscan.values.certificates import decode_certificate

    try:
        return _parse_json(json.dumps(decode_certificate(pem)))
    except ValueError as error:
        raise EvaluationError(str(error)) from None
