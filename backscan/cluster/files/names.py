"""The names of one kind's objects in files."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from backscan.errors import InputError
from backscan.files.manifest_store import Block
from backscan.files.manifests import Manifest
from backscan.objects import qualified_name
from backscan.spool import Spool


def complete_names(blocks: list[Block], spool: Spool | None, namespaced: bool | None) -> None:
    """Gives each object the namespace and name that an API server would. Raises InputError."""
    # Hashes take a fraction of the room of names.
    taken: set[int] = set()
    generated: dict[tuple[str, str], int] = defaultdict(int)
    for block in blocks:
        manifests, has_changed = block.manifests(), False
        for each in manifests:
            if namespaced is not None and namespaced != bool(each.namespace):
                each.namespace, each.is_exact = "default" if namespaced else "", False
                has_changed = True
            while not each.name:
                generated[each.namespace, each.name_prefix] += 1
                name = f"{each.name_prefix}{generated[each.namespace, each.name_prefix]:05}"
                each.name = "" if hash((each.namespace, name)) in taken else name
                each.is_exact, has_changed = False, True
            if (name_hash := hash((each.namespace, each.name))) in taken:
                block.keep(manifests, spool)
                _refuse_if_repeated(blocks, each.namespace, each.name)
            taken.add(name_hash)
        if has_changed:
            block.keep(manifests, spool)


def _refuse_if_repeated(blocks: list[Block], namespace: str, name: str) -> None:
    every = (each for block in blocks for each in block.manifests())
    match [each for each in every if (each.namespace, each.name) == (namespace, name)]:
        case [first, second, *_]:
            where = f", first at {first.file}:{first.line}" if first.file else ""
            raise InputError(
                f"{first.kind} {qualified_name(namespace, name)} is given twice{where}",
                file=second.file,
                line=second.line,
                remedy="remove or rename one of them",
            )


class NameIndex:
    def __init__(self, blocks: list[Block]) -> None:
        self._places = {
            (each.namespace, each.name): (block, position)
            for block in blocks
            for position, each in enumerate(block.manifests())
        }

    def get(self, namespace: str, name: str) -> Manifest | None:
        place = self._places.get((namespace, name))
        return place[0].manifests()[place[1]] if place else None

    def sorted(self, namespace: str) -> Iterator[Manifest]:
        """Those in that namespace, or else all."""
        names = self._sorted_names
        if namespace:
            names = names[
                bisect_left(names, (namespace,)) : bisect_left(names, (namespace + "\0",))
            ]
        return (block.manifests()[at] for block, at in map(self._places.__getitem__, names))

    @cached_property
    def _sorted_names(self) -> list[tuple[str, str]]:
        return sorted(self._places)
