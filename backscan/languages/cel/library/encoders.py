"""The encoders extension."""

import base64
import re

from backscan.errors import EvaluationError
from backscan.languages.cel.functions import Library

library = Library()

_BASE64 = re.compile(
    r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}(?:==)?|[A-Za-z0-9+/]{3}=?)?",
)

library.function("base64.encode", bytes)(lambda raw: base64.b64encode(raw).decode())


@library.function("base64.decode", str)
def _decode(text: str) -> bytes:
    """Padding is optional and line breaks are passed over."""
    text = text.replace("\r", "").replace("\n", "")
    if not _BASE64.fullmatch(text):
        raise EvaluationError("illegal base64 data")
    return base64.b64decode(text + "==")
