"""Reads the configured policy folders, and tells how long they have been left alone."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from backscan.digests import digest_of
from backscan.errors import InputError
from backscan.files.documents import Document, read_documents
from backscan.files.sources import Source, find_sources

_EMPTY_REMEDY = "delete it, or put a comment in it if it is meant to be empty"


class FolderContent(NamedTuple):
    documents: list[Document]
    unread: list[InputError]
    # Equal for copies of the folders, wherever they lie.
    digest: str
    # When anything in them last changed, by the file system's clock.
    changed_at: float
    # When this process first saw them as they are, by its monotonic clock.
    seen_at: float

    @property
    def steady_for(self) -> float:
        """A file server's clock may run ahead, and other files may come and go in a folder."""
        return max(time.time() - self.changed_at, time.monotonic() - self.seen_at)


def read_folders(paths: Iterable[str]) -> FolderContent:
    """Parses again only after a file has changed."""
    sources, missing = [], []
    for path in paths:
        try:
            sources += find_sources([Path(path)], [])
        except InputError as error:
            missing.append((error.problem, error.file))
    files = tuple((each, _stamp(each.path)) for each in sources)
    content = _read(files, tuple(missing))
    stamps = [*(stamp for _, stamp in files), *map(_stamp, _folders(paths))]
    return content._replace(changed_at=max((each[0] for each in stamps), default=0) / 1e9)


@lru_cache(maxsize=1)
def _read(
    files: tuple[tuple[Source, tuple[int, ...]], ...], missing: tuple[tuple[str, str], ...]
) -> FolderContent:
    documents, unread = [], [InputError(problem, file=file) for problem, file in missing]
    for source, _ in files:
        try:
            found = read_documents([source.path]).documents
            if not found and not source.read().strip():
                # An editor or a copy leaves a file empty for a moment.
                raise InputError("is empty", file=source.name, remedy=_EMPTY_REMEDY)
            documents += found
        except InputError as error:
            unread.append(error)
    named = [(Path(each.file).name, each.body) for each in documents]
    digest = digest_of([named, [(Path(each.file).name, each.problem) for each in unread]])
    return FolderContent(documents, unread, digest, 0, time.monotonic())


def _stamp(path: Path) -> tuple[int, ...]:
    """It begins with the change time, which no copying tool can set back."""
    with suppress(OSError):
        found = path.stat()
        return found.st_ctime_ns, found.st_size, found.st_ino
    return (time.time_ns(),)


def _folders(paths: Iterable[str]) -> Iterator[Path]:
    """A deleted file shows only in its folder's change time."""
    for path in paths:
        for folder, subfolders, _ in os.walk(path):
            subfolders[:] = [each for each in subfolders if not each.startswith(".")]
            yield Path(folder)
