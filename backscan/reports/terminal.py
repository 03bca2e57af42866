"""Lines for a person to read."""

import os
from collections.abc import Sequence
from enum import StrEnum
from typing import BinaryIO

from backscan.results import Outcome

_MESSAGE_CHARACTERS = 600


class Style(StrEnum):
    BOLD = "1"
    DIM = "2"
    RED = "1;31"
    GREEN = "32"
    YELLOW = "1;33"
    MAGENTA = "1;35"


OUTCOME_STYLES = {
    Outcome.PASS: Style.GREEN,
    Outcome.FAIL: Style.RED,
    Outcome.WARN: Style.YELLOW,
    Outcome.ERROR: Style.MAGENTA,
    Outcome.SKIP: Style.DIM,
}


class Terminal:
    """Shows every character that a terminal would obey as its escape, whoever wrote it."""

    def __init__(self, out: BinaryIO) -> None:
        self._out = out
        self._coloured = out.isatty() and not os.environ.get("NO_COLOR")

    def line(self, *parts: str | tuple[str, Style]) -> None:
        self._out.write("".join(map(self._shown, parts)).encode() + b"\n")

    def notes(self, notes: Sequence[str]) -> None:
        self._list(("Notes", Style.BOLD), notes)

    def shortfalls(self, shortfalls: Sequence[str]) -> None:
        self._list(("INCOMPLETE, so there may be more than is shown:", Style.RED), shortfalls)

    def _list(self, title: tuple[str, Style], items: Sequence[str]) -> None:
        if items:
            self.line()
            self.line(title)
        for item in items:
            self.line(f"  - {one_line(item)}")

    def _shown(self, part: str | tuple[str, Style]) -> str:
        if isinstance(part, str):
            return _harmless(part)
        text, style = part
        return f"\x1b[{style}m{_harmless(text)}\x1b[0m" if self._coloured else _harmless(text)


def one_line(message: str) -> str:
    text = " ".join(message.split())
    return text if len(text) <= _MESSAGE_CHARACTERS else text[: _MESSAGE_CHARACTERS - 1] + "…"


def _harmless(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
