"""A message as plain text, for people."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from backscan.objects import Json
from backscan.problems import Workload
from backscan.reports.wording import rule_id
from backscan.text import counted

_MOST_LINES = 40
_MESSAGE_CHARACTERS = 200
_ROOM_FOR_THE_REST = 40
# Where a chat service would see a mention, a tag or a link with a label. A digest is none.
_MARKUP = re.compile(r"@(?!sha256:)|<|\](?=[(\[])")
_CLUSTER_TITLES = {
    "cluster-incomplete": "the results are incomplete",
    "cluster-stale": "the results are stale",
    "cluster-complete": "the results are fresh and complete again",
}


def inert(text: str) -> str:
    """One line, with a space of no width inside whatever could be markup."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    return _MARKUP.sub("\\g<0>\u200b", " ".join(printable.split()))


def title_of(message: Json) -> str:
    event, counts = message["event"], message.get("counts", {})
    if event == "test":
        return "backscan: a test message"
    if event == "summary":
        news = counted(counts["new"], "open problem")
        news += (
            "" if message["status"] == "complete" else f" so far; results are {message['status']}"
        )
    elif event == "findings":
        new = counted(counts["new"], "new problem")
        news = f"{new}, {counts['resolved']:,} resolved"
    elif event == "plan-waits":
        news = f"plan {message['plan']} waits"
    elif event == "plan-failed":
        news = f"plan {message['plan']} failed" if message["plan"] else "no plan could be made"
    else:
        news = _CLUSTER_TITLES[event]
    return inert(f"backscan on {message['cluster']}: {news}")


def body_of(message: Json, longest: int, escape: Callable[[str], str] = str) -> str:
    """The link comes first, where no service cuts it off. `escape` is for all but that."""
    lines = [message["link"], *(escape(inert(each)) for each in _preamble(message))]
    counts = message.get("counts", {})
    left = counts.get("new", 0) + counts.get("resolved", 0)
    for block in _problem_blocks(message):
        text = [escape(inert(line)) for line in block]
        length = sum(len(line) + 1 for line in (*lines, *text)) + _ROOM_FOR_THE_REST
        if length > longest or len(lines) >= _MOST_LINES:
            break
        lines, left = lines + text, left - 1
    return "\n".join([*lines, f"… and {left:,} more"] if left else lines)


def _preamble(message: Json) -> Iterator[str]:
    if message["event"] == "summary" and (severities := message["counts"]["severities"]):
        yield ", ".join(f"{count:,} {grade}" for grade, count in severities.items())
    if changes := message.get("changes"):
        yield "Changes: " + ", ".join(f"{count:,} {status}" for status, count in changes.items())
        yield _cut("By: " + ", ".join(message["policies"]))
    if holds := message.get("holds"):
        yield "Held for: " + ", ".join(holds)
    if message["event"] == "plan-waits":
        yield f"To carry it out: backscan apply {message['plan']}"
    yield from map(_cut, message.get("reasons", ()))


def _problem_blocks(message: Json) -> Iterator[list[str]]:
    """A problem's line, after any headings that come before it."""
    for side in ("new", "resolved"):
        headings = ["", side.capitalize()] if message["event"] == "findings" else [""]
        for workload, entries in groupby(message[side], lambda each: Workload(**each["workload"])):
            headings.append(str(workload))
            for each in entries:
                marks = [each["severity"], each["resolution"] or each["reopened"] * "reopened"]
                marks += [each["result"]] * (each["result"] != "fail")
                line = "• " + rule_id(each["policy"], each["rule"])
                line += f" ({', '.join(filter(None, marks))})" if any(marks) else ""
                yield [*headings, f"{line}: {_cut(each['message'])}" if side == "new" else line]
                headings = []


def _cut(text: str) -> str:
    return text if len(text) <= _MESSAGE_CHARACTERS else text[: _MESSAGE_CHARACTERS - 1] + "…"
