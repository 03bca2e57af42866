"""Reads the files that a suite names."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from backscan.errors import InputError
from backscan.fields import Field
from backscan.files.documents import Document, read_documents, values_in
from backscan.files.sources import Source, blaming

HEAD_FIELDS = ("apiVersion", "kind", "metadata")


class Folder:
    """The folder that paths are relative to. Every method raises InputError."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read: dict[Path, list[Document]] = {}

    def path(self, name: Field) -> Path:
        if "://" in name.required().text():
            raise name.error("is a URL, and a suite never reaches the network", "save the file")
        # Alone, `-` would mean standard input.
        path = self._path / name.text()
        return path.absolute() if path == Path("-") else path

    def documents(self, names: Iterable[Field]) -> list[Document]:
        """The policies or objects in those files and folders."""
        paths = dict.fromkeys(map(self.path, names))
        for path in paths:
            if path not in self._read:
                self._read[path] = read_documents([path]).documents
        return [each for path in paths for each in self._read[path]]

    @contextmanager
    def only_document(self, name: Field) -> Iterator[Field]:
        """Complaints about it name its file."""
        path = self.path(name)
        documents = whole_documents(path)
        with blaming(str(path)):
            if len(documents) > 1:
                raise InputError("has several documents", remedy="join them into one")
            yield Field(documents[0].body if documents else None)


def whole_documents(path: Path) -> list[Document]:
    """As they are written, the CLI's own kinds and lists included."""
    source = Source(path, named=True)
    with blaming(source.name):
        return [
            Document(each.body, source.name, each.line) for each in values_in(source, source.read())
        ]
