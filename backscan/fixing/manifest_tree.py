"""The objects to be fixed, each with the file that it is written in, if that can be edited."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from backscan.changes.edits import canonical
from backscan.cluster.files.cluster import FileCluster
from backscan.errors import InputError
from backscan.files.kustomizations import build_kustomizations
from backscan.files.manifests import Manifest, manifest_of
from backscan.files.resources import manifests_in, no_objects
from backscan.files.sources import Source, as_utf8, blaming, find_sources
from backscan.files.yaml_text import TEMPLATE
from backscan.fixing.manifest_file import Address, ManifestFile
from backscan.objects import Ref

_A_TEMPLATE = "it is a template, which backscan neither renders nor edits"


class Written(NamedTuple):
    file: ManifestFile
    address: Address


class ManifestTree:
    """Raises InputError."""

    def __init__(self, paths: Sequence[Path]) -> None:
        passed_over: list[str] = []
        # Each file that could not be read as objects, with the reason.
        self.templates: list[str] = []
        found = find_sources(paths, passed_over)
        self._sources = {os.path.realpath(each.path): each for each in found}
        self._data: dict[Source, bytes] = {}
        self._files: dict[Source, tuple[ManifestFile, dict[str, list[Address]]]] = {}
        plain, built = build_kustomizations(found, passed_over)
        # Each object with its file, and the kustomization that built it.
        objects: list[tuple[Manifest, Source | None, str]] = [
            (manifest, source, "")
            for source in plain
            for manifest in self._read(source, passed_over)
        ]
        for document, kustomization in built:
            source = self._sources.get(os.path.realpath(document.file))
            objects.append((manifest_of(document), source, kustomization))
        if not (objects or self.templates):
            raise no_objects(paths)
        self.cluster = FileCluster((each for each, _, _ in objects), passed_over)
        # Only now does each have the name and the namespace that a plan calls it by.
        self._objects = {
            Ref(each.api_version, each.kind, each.namespace, each.name): (each, source, by)
            for each, source, by in objects
        }

    def claim(self, ref: Ref) -> Written | str:
        """Where the object is written, or why it cannot be edited. Ask once for each."""
        manifest, source, kustomization = self._objects[ref]
        if source and source.is_file:
            file, addresses = self._file(source)
            if alike := addresses[canonical(msgspec.json.decode(manifest.text))]:
                return Written(file, alike.pop(0))
        if kustomization:
            return (
                f"it is the output of {kustomization}, and no given file has it as it is built;"
                " patch it in the overlay, or give its base's file with -r"
            )
        return "it comes from a stream; give its file with -r"

    def _read(self, source: Source, passed_over: list[str]) -> list[Manifest]:
        with blaming(source.name):
            data = self._data[source] = source.read_bytes()
            if b"{{" in data and _is_in_chart(source.path):
                self.templates.append(f"{source.name}: {_A_TEMPLATE}")
                return []
            try:
                return manifests_in(source, as_utf8(data), passed_over) or []
            except InputError as error:
                if error.problem != TEMPLATE:
                    raise
                self.templates.append(f"{source.name}:{error.line}: {_A_TEMPLATE}")
                return []

    def _file(self, source: Source) -> tuple[ManifestFile, dict[str, list[Address]]]:
        if source not in self._files:
            with blaming(source.name):
                file = ManifestFile(source, self._data.get(source) or source.read_bytes())
            addresses: dict[str, list[Address]] = defaultdict(list)
            for address, body in file.objects():
                addresses[canonical(body)].append(address)
            self._files[source] = file, addresses
        return self._files[source]


def _is_in_chart(file: Path) -> bool:
    return any(
        folder.name == "templates" and (folder.parent / "Chart.yaml").is_file()
        for folder in file.absolute().parents
    )
