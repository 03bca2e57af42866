"""Finds the files that hold suites."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn

from backscan.errors import InputError
from backscan.files.sources import blaming
from backscan.text import storable

SUITE_FILE = "kyverno-test.yaml"


def find_suite_files(paths: Sequence[Path], file_name: str = SUITE_FILE) -> list[Path]:
    """Each once. Raises InputError for a path that leads to none, which is probably a mistake."""
    found: dict[str, Path] = {}
    for path in paths:
        with blaming(storable(str(path))):
            path.stat()
            files = list(_below(path, file_name)) if path.is_dir() else [path]
        if not files:
            remedy = "give a folder that has one at some depth, or the file itself"
            raise InputError(f"has no {file_name}", file=storable(str(path)), remedy=remedy)
        for each in files:
            found.setdefault(os.path.realpath(each), each)
    return list(found.values())


def _below(top: Path, file_name: str) -> Iterator[Path]:
    seen: set[str] = set()
    for folder, subfolders, files in os.walk(top, onerror=_refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(each for each in subfolders if each != ".git")
        if file_name in files:
            yield Path(folder, file_name)


def _refuse(error: OSError) -> NoReturn:
    raise InputError(f"cannot be read: {error.strerror}", file=storable(str(error.filename)))
