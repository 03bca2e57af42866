"""Makes text from a cluster fit to store and print."""

import re

from backscan.limits import MESSAGE_CHARACTERS

# PostgreSQL refuses NUL, and no encoder takes a lone surrogate.
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    return text if text.isprintable() else _UNSTORABLE.sub("\ufffd", text)


def all_storable(*texts: str) -> tuple[str, ...]:
    return texts if "".join(texts).isprintable() else tuple(map(storable, texts))


def bounded(message: str) -> str:
    if len(message) > MESSAGE_CHARACTERS:
        message = message[: MESSAGE_CHARACTERS - 1] + "…"
    return storable(message)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
