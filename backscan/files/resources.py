"""Reads the objects to be scanned from files and folders."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from backscan.errors import InputError
from backscan.files.content import Content
from backscan.files.documents import Document, starts_as_json, unlisted, values_in
from backscan.files.dumps.collector import Collector, NotInPiecesError
from backscan.files.dumps.json_pieces import collect_json
from backscan.files.dumps.yaml_pieces import collect_yaml
from backscan.files.kustomizations import build_kustomizations
from backscan.files.manifest_store import ManifestStore
from backscan.files.manifests import Manifest, manifest_of, manifests_of
from backscan.files.sources import Source, blaming, find_sources
from backscan.spool import Spool

# Below this size, decoding and checking every value costs too little to avoid.
_LARGE_FILE_BYTES = 2**18


def read_manifests(paths: Sequence[Path], passed_over: list[str]) -> ManifestStore:
    """Raises InputError, also when the input is blank, as after a failed command in a pipe."""
    sources, built = build_kustomizations(find_sources(paths, passed_over), passed_over)
    store = ManifestStore(spool := Spool(), (manifest_of(each.document) for each in built))
    is_blank = not store.blocks
    for source in sources:
        with blaming(source.name):
            content = Content(source, spool)
            if pieces := _read_in_pieces(source, content, spool, passed_over):
                store.extend(pieces)
                is_blank = False
            elif (found := manifests_in(source, content.read(), passed_over)) is not None:
                for manifest in found:
                    store.add(manifest)
                is_blank = False
        if not source.is_file:
            store.streams[source.name] = content
    if paths and is_blank:
        raise no_objects(paths)
    return store


def _read_in_pieces(
    source: Source, content: Content, spool: Spool, passed_over: list[str]
) -> ManifestStore | None:
    if len(content.start) < _LARGE_FILE_BYTES:
        return None
    is_json = starts_as_json(content.start) and b"\n---" not in content.start
    collector = Collector(source, spool)
    try:
        with content.open() as stream:
            (collect_json if is_json else collect_yaml)(stream, collector)
    except NotInPiecesError:
        return None
    if not collector.store.blocks:
        return None
    passed_over += collector.passed_over
    return collector.store


def manifests_in(source: Source, data: bytes, passed_over: list[str]) -> list[Manifest] | None:
    """None if there is neither an object nor an empty list of them."""
    manifests: list[Manifest] = []
    has_empty_list = False
    for parsed in values_in(source, data):
        has_empty_list = has_empty_list or _is_empty_list(parsed.body)
        manifests += manifests_of(parsed, source, passed_over)
    return manifests if manifests or has_empty_list else None


def no_objects(paths: Sequence[Path]) -> InputError:
    names = ", ".join(Source(path, named=True).name for path in paths)
    remedy = "give .yaml, .yml or .json manifests"
    return InputError("holds no Kubernetes objects", file=names, remedy=remedy)


def _is_empty_list(body: Any) -> bool:
    return next(unlisted(Document(body)), None) is None
