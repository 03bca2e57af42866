"""Reads the `Warning` headers of an answer, as kubectl does."""

import re
from collections.abc import Iterable, Iterator

from backscan.text import storable

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
# A code, an agent, the text, and perhaps a date.
_WARNING = re.compile(rf'\s*([0-9]{{3}}) \S+ {_QUOTED}(?: "[^"]*")?\s*(?:,|$)')
_KUBERNETES_CODE = "299"


def warnings_in(headers: Iterable[str]) -> Iterator[str]:
    """A header may hold several warnings. From a malformed one on, it is ignored."""
    for header in headers:
        # Python reads header bytes as Latin-1, and the server writes UTF-8.
        text, position = header.encode("latin-1").decode(errors="replace"), 0
        while warning := _WARNING.match(text, position):
            position = warning.end()
            if warning[1] == _KUBERNETES_CODE and warning[2]:
                yield storable(re.sub(r"\\(.)", r"\1", warning[2]))
