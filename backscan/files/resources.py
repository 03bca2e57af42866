"""Reads the objects to be scanned from files and folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from backscan.errors import InputError
from backscan.files.documents import Document, documents_of, unlisted, values_in
from backscan.files.dumps import dumped_manifests
from backscan.files.kustomizations import build_kustomizations
from backscan.files.manifests import Manifest, manifest_of
from backscan.files.sources import Source, blaming, find_sources

# Below this size, decoding and checking every value costs too little to avoid.
_LARGE_FILE_BYTES = 2**18


def read_manifests(paths: Sequence[Path], passed_over: list[str]) -> list[Manifest]:
    """Raises InputError, also when the input is blank, as after a failed command in a pipe."""
    sources, built = build_kustomizations(find_sources(paths, passed_over), passed_over)
    manifests = [manifest_of(each.document) for each in built]
    is_blank = not manifests
    for source in sources:
        with blaming(source.name):
            found = manifests_in(source, data := source.read(), passed_over)
        is_blank = is_blank and found is None
        manifests += found or ()
        if found and not source.is_file:
            for each in found:
                each.stream = data
    if paths and is_blank:
        raise no_objects(paths)
    return manifests


def manifests_in(source: Source, data: bytes, passed_over: list[str]) -> list[Manifest] | None:
    """None if there is neither an object nor an empty list of them."""
    if len(data) >= _LARGE_FILE_BYTES and (dumped := dumped_manifests(source, data)):
        return dumped
    manifests, has_empty_list = [], False
    for parsed in values_in(source, data):
        has_empty_list = has_empty_list or _is_empty_list(parsed.body)
        for document in documents_of(parsed, source, passed_over):
            if document.named or _resembles_object(document.body):
                manifests.append(manifest_of(document))
            else:
                passed_over.append(f"{document.place}: not a Kubernetes object")
    return manifests if manifests or has_empty_list else None


def no_objects(paths: Sequence[Path]) -> InputError:
    names = ", ".join(Source(path, named=True).name for path in paths)
    remedy = "give .yaml, .yml or .json manifests"
    return InputError("holds no Kubernetes objects", file=names, remedy=remedy)


def _is_empty_list(body: Any) -> bool:
    return next(unlisted(Document(body)), None) is None


def _resembles_object(body: Any) -> bool:
    """Folders also hold values files and the settings of tools. Half an object is an error."""
    if not isinstance(body, dict):
        return False
    return bool(body.keys() & {"apiVersion", "kind"} and body.keys() & {"metadata", "spec", "data"})
