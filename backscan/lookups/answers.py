"""Keeps the answers to look-ups, failures included, in bounded memory."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import msgspec

from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    EvaluationError,
    ForbiddenError,
    UnsupportedError,
)
from backscan.objects import dig
from backscan.secrets import is_secret, masked

# Counted as JSON text, which takes four or five times as much once decoded.
_KEPT_BYTES = 24 * 2**20
_ENTRY_BYTES = 128
# However large they are: listings that every object needs must not push each other out.
_ALWAYS_KEPT = 32


class Answer(NamedTuple):
    value: Any = None
    has_secret: bool = False
    failure: str = ""
    size: int = _ENTRY_BYTES
    # The failure is one of permission, so it says nothing of what is there.
    is_denied: bool = False
    # What a run that needed this answer has to own up to.
    gap: str = ""
    # The cluster gave no answer. Asking again would cost every asker the same retries.
    is_unanswered: bool = False


class Answers:
    """The least recently used answers go first."""

    def __init__(self, *, keeps_outages: bool) -> None:
        self._keeps_outages = keeps_outages
        self._kept: OrderedDict[Hashable, Answer] = OrderedDict()
        self._size = 0

    def recall(self, key: Hashable, fetch: Callable[[], Answer]) -> Answer:
        if (answer := self._kept.get(key)) is not None:
            self._kept.move_to_end(key)
            return answer
        try:
            answer = fetch()
        except (ClusterError, EvaluationError) as error:
            if isinstance(error, ClusterUnavailableError) and not self._keeps_outages:
                raise
            answer = Answer(
                failure=str(error) or type(error).__name__,
                is_denied=isinstance(error, ForbiddenError | UnsupportedError),
                gap=str(error) if isinstance(error, ForbiddenError) else "",
                is_unanswered=isinstance(error, ClusterUnavailableError),
            )
        size = _ENTRY_BYTES + len(repr(key)) + len(msgspec.json.encode(answer, enc_hook=repr))
        answer = self._kept[key] = answer._replace(size=size)
        self._size += size
        while self._size > _KEPT_BYTES and len(self._kept) > _ALWAYS_KEPT:
            self._size -= self._kept.popitem(last=False)[1].size
        return answer


def answer_of(value: Any) -> Answer:
    return Answer(value, has_secret=without_secrets(value, "") is not value)


def without_secrets(value: Any, stand_in: str) -> Any:
    """An object or a listing with its Secrets masked: the very same value if it has none."""
    if is_secret(value):
        return masked(value, stand_in)
    if isinstance(value, list) and any(map(is_secret, value)):
        return [without_secrets(each, stand_in) for each in value]
    if not isinstance(items := dig(value, "items"), list):
        return value
    # The items of a server's own listing do not say their kind.
    if value.get("kind") == "SecretList":
        return value | {"items": [masked(each, stand_in) for each in items]}
    hidden = without_secrets(items, stand_in)
    return value if hidden is items else value | {"items": hidden}
