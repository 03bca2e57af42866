"""Puts any exception into words that are safe to show and to store."""

import traceback
from pathlib import Path

from backscan.errors import BackscanError

_FRAMES = 4


def describe(error: BaseException) -> str:
    """An unexpected error's own text can quote an object, so only its type and place are given."""
    if isinstance(error, BackscanError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "the command was interrupted"
    if isinstance(error, MemoryError):
        return "backscan ran out of memory"
    frames = traceback.extract_tb(error.__traceback__)[-_FRAMES:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"internal error ({type(error).__name__} at {places}); please report it"
