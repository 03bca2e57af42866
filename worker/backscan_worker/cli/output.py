"""What commands print besides their reports."""

import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import msgspec

from backscan.errors import InputError
from backscan.reports.heading import Heading
from backscan.reports.terminal import Style, Terminal, one_line


def terminal() -> Terminal:
    return Terminal(sys.stdout.buffer)


def complain(*messages: str) -> None:
    sys.stdout.flush()
    for message in messages:
        Terminal(sys.stderr.buffer).line(f"backscan: {' '.join(message.splitlines())}")
    sys.stderr.buffer.flush()


def announce_wait() -> None:
    complain("the policy folders have just changed; waiting for them to be steady")


def complain_of_remarks(heading: Heading) -> None:
    """For formats whose standard output is not meant for a person."""
    complain(*heading.notes, *(f"incomplete: {gap}" for gap in heading.shortfalls))


def confirm(question: str) -> None:
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("nothing was written", remedy="answer y, or pass --yes")


def print_json(document: Any) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def print_columns(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As kubectl does: upper-case headings, and the last column as long as it likes."""
    lines = [list(headings), *([one_line(_cell(value)) for value in row] for row in rows)]
    widths = [max(len(line[column]) for line in lines) + 3 for column in range(len(headings))]
    out = terminal()
    for number, line in enumerate(lines):
        text = "".join(map(str.ljust, line, widths)).rstrip()
        out.line(text if number else (text, Style.BOLD))


def print_remarks(notes: Sequence[str], gaps: Sequence[str]) -> None:
    out = terminal()
    out.notes(notes)
    out.shortfalls(gaps)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}Z"
    return "" if value is None else str(value)
