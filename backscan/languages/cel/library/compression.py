"""Kyverno's `gzip` library."""

import gzip
import zlib
from io import BytesIO

from backscan import limits
from backscan.errors import EvaluationError
from backscan.languages.cel.frames import CostLimitError
from backscan.languages.cel.functions import Library

library = Library()


@library.function("gzip.compress", str)
def _compress(text: str) -> bytes:
    """Without a time in the header, so that the same text always gives the same bytes."""
    return gzip.compress(text.encode(), mtime=0)


# The cost is paid before the size of the result is known, so it is a step for each packed byte.
@library.function("gzip.decompress", bytes, cost=lambda packed: 1 + len(packed))
def _decompress(packed: bytes) -> str:
    if not packed:
        raise EvaluationError("invalid gzip data: it is empty")
    try:
        raw = gzip.GzipFile(fileobj=BytesIO(packed)).read(limits.OBJECT_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        # The library's own words quote the data, which may be a Secret's.
        raise EvaluationError("invalid gzip data") from None
    if len(raw) > limits.OBJECT_BYTES:
        raise CostLimitError
    return raw.decode(errors="replace")
