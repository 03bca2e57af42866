"""Finds the files behind the paths that a user gave, and reads them."""

import json
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from backscan.errors import InputError
from backscan.limits import FILE_BYTES
from backscan.text import storable

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_STANDARD_INPUT = Path("-")
_SUFFIXES = (".yaml", ".yml", ".json")
_PACKAGE_METADATA = frozenset({"artifacthub-pkg", "artifacthub-repo"})
BLOCK_BYTES = 2**20


class Source(NamedTuple):
    path: Path
    # False for a file that was found in a folder.
    named: bool

    @property
    def name(self) -> str:
        return "<stdin>" if self.path == _STANDARD_INPUT else storable(str(self.path))

    @property
    def is_file(self) -> bool:
        """False for a stream, which can be read only once."""
        return self.path != _STANDARD_INPUT and self.path.is_file()

    def read(self) -> bytes:
        """The content as UTF-8, without a byte order mark."""
        with blaming(self.name):
            return as_utf8(self.read_bytes())

    def read_bytes(self) -> bytes:
        return b"".join(self.blocks())

    def blocks(self) -> Iterator[bytes]:
        if self.path == _STANDARD_INPUT:
            yield from _bounded(sys.stdin.buffer)
            return
        _check_size(self.path.stat().st_size)
        with self.path.open("rb") as stream:
            yield from _bounded(stream)


def as_utf8(data: bytes) -> bytes:
    encoding = json.detect_encoding(data)
    return data if encoding == "utf-8" else data.decode(encoding).encode()


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Turns whatever goes wrong in reading a file into an InputError that names it."""
    try:
        yield
    except InputError as error:
        error.file = error.file or file
        raise
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=file) from None
    except UnicodeError:
        raise InputError("is not Unicode text", file=file, remedy="save it as UTF-8") from None
    except MemoryError:
        remedy = "allow more memory, or split the file"
        raise InputError("does not fit in memory", file=file, remedy=remedy) from None


def _check_size(size: int) -> None:
    if size > FILE_BYTES:
        raise InputError(f"is larger than {FILE_BYTES / 2**30:g} GiB", remedy="split it")


def _bounded(stream: BinaryIO) -> Iterator[bytes]:
    size = 0
    while block := stream.read(BLOCK_BYTES):
        _check_size(size := size + len(block))
        yield block


def find_sources(paths: Sequence[Path], passed_over: list[str]) -> list[Source]:
    """Each file once, however many links or paths lead to it."""
    files: dict[str, Source] = {}
    folders: set[str] = set()
    for path in paths:
        if path != _STANDARD_INPUT and stat.S_ISDIR(_mode(path)):
            for found in _walk(path, folders, passed_over):
                files.setdefault(os.path.realpath(found), Source(found, named=False))
        else:
            files[os.path.realpath(path)] = Source(path, named=True)
    return list(files.values())


def _mode(path: Path) -> int:
    with blaming(storable(str(path))):
        return path.stat().st_mode


def _walk(top: Path, folders: set[str], passed_over: list[str]) -> Iterator[Path]:
    pending = [top]
    while pending:
        folder = pending.pop()
        if (real := os.path.realpath(folder)) in folders:
            continue
        folders.add(real)
        with blaming(storable(str(folder))):
            # A mounted ConfigMap keeps its files in `..data` and links to each from beside it.
            entries = sorted(each for each in folder.iterdir() if not each.name.startswith(".."))
            subfolders = []
            for entry in entries:
                is_folder = entry.is_dir()
                is_wanted = entry.suffix.lower() in _SUFFIXES or entry.name in KUSTOMIZATION_NAMES
                if not is_folder and not is_wanted:
                    if not entry.exists():
                        passed_over.append(storable(f"{entry}: a broken link"))
                elif reason := _reason_to_pass_over(entry, is_folder):
                    passed_over.append(storable(f"{entry}: {reason}"))
                elif is_folder:
                    subfolders.append(entry)
                else:
                    yield entry
        pending.extend(reversed(subfolders))


def _reason_to_pass_over(entry: Path, is_folder: bool) -> str:
    if entry.name.startswith("."):
        return "a hidden folder" if is_folder else "a hidden file"
    if is_folder:
        return ""
    if entry.stem in _PACKAGE_METADATA or entry.name == "Chart.yaml":
        return "package metadata"
    return "" if stat.S_ISREG(_mode(entry)) else "not a regular file"
