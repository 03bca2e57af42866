"""Two versions of a file as a patch that `git apply` takes."""

import base64
import hashlib
import io
import os
import re
import zlib
from collections.abc import Container, Iterator
from difflib import SequenceMatcher
from string import ascii_lowercase, ascii_uppercase

_CONTEXT = 3
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\]')
_LINE_LENGTHS = (ascii_uppercase + ascii_lowercase).encode()

# Where the lines that go start and end, and then those that come.
_Edit = tuple[int, int, int, int]


def git_patch(
    path: str, old: bytes, new: bytes, old_secret: Container[int], new_secret: Container[int]
) -> bytes | None:
    """None if it would have to show one of the secret lines, which are counted from 0."""
    names = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    opening = b"diff --git %s %s\n" % names
    if b"\0" in old:
        return None if old_secret or new_secret else opening + _binary(old, new)
    # A tab tells where a name with spaces ends.
    ending = b"\t" * (" " in path)
    pieces = [opening, b"--- %s%s\n+++ %s%s\n" % (names[0], ending, names[1], ending)]
    before, after = io.BytesIO(old).readlines(), io.BytesIO(new).readlines()
    for edits in _hunks(before, after, old_secret):
        (start, _, new_start, _), (_, end, _, new_end) = edits[0], edits[-1]
        above = _context(range(start - 1, -1, -1), old_secret)
        # Git takes a hunk with nothing below it to be at the end of the file.
        below = _context(range(end, len(before)), old_secret) or int(end < len(before))
        start, new_start, end, new_end = (
            *(start - above, new_start - above),
            *(end + below, new_end + below),
        )
        if any(line in old_secret for line in range(start, end)) or any(
            line in new_secret for line in range(new_start, new_end)
        ):
            return None
        pieces.append(b"@@ -%s +%s @@\n" % (_span(start, end), _span(new_start, new_end)))
        for gone, gone_end, come, come_end in edits:
            pieces += _marked(b" ", before[start:gone])
            pieces += _marked(b"-", before[gone:gone_end])
            pieces += _marked(b"+", after[come:come_end])
            start = gone_end
        pieces += _marked(b" ", before[start:end])
    return b"".join(pieces)


def _hunks(before: list[bytes], after: list[bytes], secret: Container[int]) -> list[list[_Edit]]:
    hunks: list[list[_Edit]] = []
    for edit in _edits(before, after):
        between = range(hunks[-1][-1][1], edit[0]) if hunks else None
        if between is None or len(between) > 2 * _CONTEXT or any(e in secret for e in between):
            hunks.append([])
        hunks[-1].append(edit)
    return hunks


def _edits(before: list[bytes], after: list[bytes]) -> Iterator[_Edit]:
    """Compares a window at a time, since difflib is quadratic on a long file of like objects."""
    old = new = 0
    size = 200
    while old < len(before) or new < len(after):
        steps = SequenceMatcher(
            None, before[old : old + size], after[new : new + size], autojunk=False
        ).get_opcodes()
        if old + size < len(before) or new + size < len(after):
            # What lies near the window's end may match what lies beyond it.
            sure = [at for at, e in enumerate(steps) if e[0] == "equal" and e[1] + e[3] < size]
            if not sure:
                size *= 2
                continue
            steps = steps[: sure[-1] + 1]
        for tag, start, end, new_start, new_end in steps:
            if tag != "equal":
                yield old + start, old + end, new + new_start, new + new_end
        old, new, size = old + steps[-1][2], new + steps[-1][4], 200


def _context(lines: range, secret: Container[int]) -> int:
    near = lines[:_CONTEXT]
    return next((count for count, line in enumerate(near) if line in secret), len(near))


def _span(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _quoted(name: str) -> bytes:
    plain = os.fsencode(name)
    escaped = _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], plain)
    return plain if escaped == plain else b'"%s"' % escaped


def _binary(old: bytes, new: bytes) -> bytes:
    """Git takes UTF-16 for binary."""
    ids = (hashlib.sha1(b"blob %d\0%s" % (len(e), e), usedforsecurity=False) for e in (old, new))
    lines = [b"index " + "..".join(each.hexdigest() for each in ids).encode()]
    lines += b"GIT binary patch", b"literal %d" % len(new)
    packed = zlib.compress(new)
    for start in range(0, len(packed), len(_LINE_LENGTHS)):
        part = packed[start : start + len(_LINE_LENGTHS)]
        lines.append(bytes([_LINE_LENGTHS[len(part) - 1]]) + base64.b85encode(part, pad=True))
    return b"\n".join(lines) + b"\n\n"
