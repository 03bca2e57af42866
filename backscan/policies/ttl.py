"""Kyverno's ttl label: a date, a time, or a duration from the object's creation."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from backscan.objects import Json
from backscan.policies.roles import OWN_GROUP, TTL_KIND
from backscan.values.durations import parse_duration

TTL_LABEL = "cleanup.kyverno.io/ttl"

_DAYS = {"d": 1, "w": 7}
_TERM = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)([a-z]+)")


def ttl_policy(kinds: Iterable[str] = ("*",)) -> Json:
    """The document that stands for the label in a run."""
    head = {"apiVersion": f"{OWN_GROUP}/v1", "kind": TTL_KIND, "metadata": {"name": "ttl"}}
    return head | {"spec": {"kinds": list(kinds)}}


def parse_ttl(text: str) -> datetime | timedelta | None:
    for form in ("%Y-%m-%dT%H%M%SZ", "%Y-%m-%d"):
        with suppress(ValueError):
            return datetime.strptime(text, form).replace(tzinfo=UTC)
    if not text or _TERM.sub("", text):
        return timedelta() if text == "0" else None
    total = timedelta()
    try:
        for number, unit in _TERM.findall(text):
            if unit in _DAYS:
                total += timedelta(days=float(number) * _DAYS[unit])
            elif (nanoseconds := parse_duration(number + unit)) is not None:
                total += timedelta(microseconds=nanoseconds // 1000)
            else:
                return None
    except OverflowError:
        return None
    return total
