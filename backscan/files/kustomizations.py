"""Builds the kustomizations among the files, with no plugin and nothing from the network."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from backscan.errors import InputError
from backscan.files.documents import Document, documents_of, values_in
from backscan.files.sources import KUSTOMIZATION_NAMES, Source, blaming
from backscan.files.yaml_text import parse_yaml
from backscan.objects import dig, group_of
from backscan.secrets import WITHHELD
from backscan.text import bounded, storable

_SECONDS = 300
# Kustomize reads its fields in any letter case.
_OBJECT_FIELDS = frozenset({"resources", "bases", "components"})
_PLUGIN_FIELDS = frozenset({"generators", "transformers", "validators"})
_FILE_FIELDS = frozenset(
    {"path", "paths", "files", "env", "envs", "crds", "configurations"}
    | {"patchesstrategicmerge", "targetfilepath"}
)
_REMOTE = re.compile(r"(?:[^=\n]*=)?(?:git::|[a-z][-+a-z0-9]*://|[\w.-]+@|github\.com[/:])", re.I)
_PLAIN_PATH = re.compile(r"[\w./ -]+")
_SECRET = re.compile(rb"kind\W+Secret|secretGenerator", re.I)
_BY_HAND = "build it yourself, and pipe that in: kustomize build FOLDER | backscan ... -r -"


class Built(NamedTuple):
    """An object of a kustomization's output. Its place is that of its source, if that is clear."""

    document: Document
    kustomization: str


@dataclass
class _Inputs:
    """All that one kustomization reads."""

    files: set[str] = field(default_factory=set)
    objects: list[Document] = field(default_factory=list)
    has_secrets: bool = False

    def read_kustomization(self, file: Path, *, of_plugins: bool = False) -> None:
        for document in self._documents(file):
            with blaming(document.file):
                self._follow(document.body, file, of_plugins)

    def _documents(self, file: Path) -> list[Document]:
        if (real := os.path.realpath(file)) in self.files or not file.is_file():
            return []
        self.files.add(real)
        source = Source(file, named=True)
        with blaming(source.name):
            data = source.read()
            self.has_secrets |= bool(_SECRET.search(data))
            return [Document(e.body, source.name, e.line) for e in values_in(source, data)]

    def _follow(self, body: Any, file: Path, of_plugins: bool) -> None:
        for name, text in _references(body):
            if _REMOTE.match(text):
                # The address can hold a token.
                problem = "names something remote, which backscan does not fetch"
                raise InputError(problem, file=storable(str(file)), field=name, remedy=_BY_HAND)
            is_plugin = of_plugins or name in _PLUGIN_FIELDS
            path = _beside(file, text.rpartition("=")[2] if name == "files" else text)
            # A patch or a plugin's settings can stand in the place of a file's name.
            is_inline = "\n" in text or text.startswith("{")
            if not is_inline and path.is_dir():
                for each in KUSTOMIZATION_NAMES:
                    self.read_kustomization(path / each, of_plugins=is_plugin)
            elif is_inline or not path.is_file():
                if is_inline and name in _PLUGIN_FIELDS:
                    self._follow(parse_yaml(text), file, of_plugins=True)
                elif name not in _FILE_FIELDS:
                    # Some versions would try it as a repository.
                    shown = text if _PLAIN_PATH.fullmatch(text) else "something"
                    problem = f"names {shown}, which is no file or folder here"
                    raise InputError(problem, file=storable(str(file)), field=name)
            elif name in _FILE_FIELDS:
                self.files.add(os.path.realpath(path))
                with blaming(storable(str(path))):
                    self.has_secrets |= bool(_SECRET.search(path.read_bytes()))
            elif is_plugin:
                self._follow([each.body for each in self._documents(path)], file, of_plugins=True)
            else:
                self.objects += self._documents(path)


def build_kustomizations(
    sources: Sequence[Source], passed_over: list[str]
) -> tuple[list[Source], list[Built]]:
    """The files that stand for themselves, and what the others build. Raises InputError.

    A base is not built by itself if one of its overlays is here.
    """
    found = {each: kind for each in sources if (kind := _kustomization_kind(each))}
    inputs = {source: _Inputs() for source in found}
    used: set[str] = set()
    for source, each in inputs.items():
        each.read_kustomization(source.path)
        used |= each.files - {os.path.realpath(source.path)}
    tops = [e for e in found if e.named or os.path.realpath(e.path) not in used]
    if found and not tops:
        raise InputError("is part of a cycle of kustomizations", file=next(iter(found)).name)
    built: dict[tuple[Any, ...], Built] = {}
    for source in tops:
        if found[source] == "Component":
            passed_over.append(f"{source.name}: a component that no kustomization here uses")
            continue
        for output in _build(source, inputs[source]):
            _add(built, output)
    folders = {source.path.parent for source in found}
    plain = []
    for source in (each for each in sources if each not in found):
        if source.named or not found:
            plain.append(source)
        elif os.path.realpath(source.path) in used:
            continue
        elif folders.isdisjoint(source.path.parents):
            plain.append(source)
        else:
            passed_over.append(f"{source.name}: a file that its kustomization does not use")
    return plain, list(built.values())


def _kustomization_kind(source: Source) -> str:
    """Empty for any other file. Flux's own Kustomization objects live in files of the same name."""
    if source.path.name not in KUSTOMIZATION_NAMES:
        return ""
    with blaming(source.name):
        body = next((parsed.body for parsed in values_in(source, source.read())), None)
    is_own = isinstance(body, dict) and (
        not body.get("apiVersion") or group_of(body) == "kustomize.config.k8s.io"
    )
    return str(dig(body, "kind") or "Kustomization") if is_own else ""


def _references(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _references(each, key.casefold())
    elif isinstance(value, list):
        for each in value:
            yield from _references(each, name)
    elif (
        isinstance(value, str) and value and name in _OBJECT_FIELDS | _PLUGIN_FIELDS | _FILE_FIELDS
    ):
        yield name, value


def _beside(file: Path, reference: str) -> Path:
    """As kustomize finds it: from the real folder, whatever links led there."""
    real = os.path.normpath(file.parent.resolve() / reference)
    return Path(real if file.is_absolute() else os.path.relpath(real))


def _build(source: Source, inputs: _Inputs) -> Iterator[Built]:
    by_kind: dict[str, list[Document]] = {}
    for each in inputs.objects:
        by_kind.setdefault(str(dig(each.body, "kind")), []).append(each)
    output = Source(Path(f"the output of {source.path}"), named=True)
    with blaming(output.name):
        for parsed in values_in(output, _run(source, inputs)):
            for document in documents_of(parsed, output, []):
                origin = _origin(document, by_kind.get(str(dig(document.body, "kind")), []))
                file, line = (origin.file, origin.line) if origin else (source.name, 1)
                yield Built(Document(document.body, file, line), source.name)


def _origin(built: Document, candidates: list[Document]) -> Document | None:
    """An overlay can put a prefix and a suffix on a name."""
    name = str(dig(built.body, "metadata", "name"))
    named = [(str(dig(each.body, "metadata", "name")), each) for each in candidates]
    longest = max((own for own, _ in named if own in name), key=len, default=None)
    matches = [each for own, each in named if own == longest]
    return matches[0] if len(matches) == 1 else None


def _run(source: Source, inputs: _Inputs) -> bytes:
    if program := shutil.which("kustomize"):
        command = [program, "build"]
    elif program := shutil.which("kubectl"):
        command = [program, "kustomize"]
    else:
        problem = "is a kustomization, and neither kustomize nor kubectl is on PATH to build it"
        raise InputError(problem, file=source.name, remedy="install one of them")
    try:
        done = subprocess.run(
            [*command, os.path.realpath(source.path.parent)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            # A kuberc file could turn plugins on.
            env=os.environ | {"KUBERC": "off"},
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"was not built within {_SECONDS} s", file=source.name) from None
    if done.returncode:
        said = WITHHELD if inputs.has_secrets else done.stderr.decode(errors="replace").strip()
        problem = f"could not be built, with plugins and Helm charts off: {bounded(said)}"
        raise InputError(problem, file=source.name, remedy=_BY_HAND)
    return done.stdout


def _add(built: dict[tuple[Any, ...], Built], new: Built) -> None:
    """Overlays of one base often give some objects alike."""
    body = new.document.body
    kind, name = dig(body, "kind"), dig(body, "metadata", "name")
    first = built.setdefault((group_of(body), kind, dig(body, "metadata", "namespace"), name), new)
    if first.document.body != body:
        raise InputError(
            f"builds {kind} {name}, and so does {first.kustomization}, differently",
            file=new.kustomization,
            remedy="give one overlay at a time",
        )
