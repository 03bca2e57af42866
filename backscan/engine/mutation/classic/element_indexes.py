"""Keeps `elementIndex`, as a step of a JSON patch's path, on the element that it stands for.

Anywhere else it stays the position in the loop's list, which is what look-ups into the unpatched
object and generated names need.
"""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jsonpointer import escape

from backscan.changes.diffs import steps_of
from backscan.engine.classic.variables import VARIABLE
from backscan.engine.mutation.patches.effects import Shift
from backscan.engine.planning.fingerprints import mentions
from backscan.objects import Json

_ELEMENT_INDEX = re.compile(r"\belementIndex(\d*)\b")
_END_OF_STEP = re.compile(r"""[/"',}\s]|\Z""")
# A private-use character. With its loop's depth, it follows a step that is an elementIndex.
_MARK = "\ue000"
_MARKED_STEP = re.compile(rf"(\d{{1,9}}){_MARK}(\d+)")


@dataclass(slots=True)
class _Node:
    """A value as it was, and its index then. Its children are in the order that they have now."""

    value: Any = None
    index: int | None = None
    _fields: dict[str, "_Node"] = field(default_factory=dict)
    _elements: "list[_Node] | None" = None

    @property
    def elements(self) -> "list[_Node]":
        if self._elements is None:
            values = self.value if isinstance(self.value, list) else []
            self._elements = [_Node(each, index) for index, each in enumerate(values)]
        return self._elements

    def child(self, step: str) -> "_Node":
        if isinstance(self.value, dict):
            return self._fields.setdefault(step, _Node(self.value.get(step)))
        try:
            return self.elements[int(step)]
        except (ValueError, IndexError):
            return _Node()


class Snapshot:
    """An object as a loop read it, which follows the shifts that are recorded from then on."""

    def __init__(self, resource: Json, shifts: list[Shift]) -> None:
        self._root, self._shifts, self._followed = _Node(resource), shifts, len(shifts)

    def root(self) -> _Node:
        for pointer, index, is_insertion in self._shifts[self._followed :]:
            node = self._root
            for step in steps_of(pointer):
                node = node.child(step)
            if is_insertion:
                node.elements.insert(index, _Node())
            else:
                del node.elements[index : index + 1]
        self._followed = len(self._shifts)
        return self._root


class Iteration(NamedTuple):
    snapshot: Snapshot
    expression: str
    elements: list[Any]
    position: int

    def index_in(self, listed: Any, name: str) -> int | None:
        """Where the list of that name had the element. None if the loop is over another."""
        if not isinstance(listed, list):
            return None
        element = self.elements[self.position]
        if listed is self.elements or listed == self.elements:
            return self.position
        # A filter keeps the elements themselves, and a projection their number.
        if isinstance(element, dict):
            for index, each in enumerate(listed):
                if each is element:
                    return index
        is_projected = len(listed) == len(self.elements) and mentions(self.expression, name)
        return self.position if is_projected else None


def with_marked_indexes(patch: Any, innermost: int) -> Any:
    """The patch as written, with a mark after each elementIndex that is a whole step."""
    if isinstance(patch, list):
        return [with_marked_indexes(each, innermost) for each in patch]
    if isinstance(patch, dict):
        return {key: with_marked_indexes(each, innermost) for key, each in patch.items()}

    def marked(variable: re.Match[str]) -> str:
        index = _ELEMENT_INDEX.search(variable[1])
        is_step = patch.endswith("/", 0, variable.start()) and _END_OF_STEP.match(
            patch, variable.end()
        )
        return variable[0] + (f"{_MARK}{index[1] or innermost}" if index and is_step else "")

    return VARIABLE.sub(marked, patch) if isinstance(patch, str) else patch


def relocated(
    operations: list[Json], marked: list[Json], iterations: tuple[Iteration, ...]
) -> list[Json]:
    """`marked` are the same operations with marks. One whose element is gone is left out."""
    kept = []
    for operation, twin in zip(operations, marked, strict=True):
        pointers = {
            name: _current_pointer(twin[name], iterations)
            for name in ("path", "from")
            if _MARK in str(twin.get(name))
        }
        if None not in pointers.values():
            kept.append(operation | pointers)
    return kept


def _current_pointer(pointer: str, iterations: tuple[Iteration, ...]) -> str | None:
    steps: list[str] = []
    for step in steps_of(pointer):
        marked = _MARKED_STEP.fullmatch(step)
        if not (marked and steps and int(marked[2]) < len(iterations)):
            steps.append(step.partition(_MARK)[0])
        elif (index := _current_index(int(marked[1]), steps, iterations[int(marked[2])])) is None:
            return None
        else:
            steps.append(str(index))
    return "".join(f"/{escape(step)}" for step in steps)


def _current_index(written: int, parents: list[str], iteration: Iteration) -> int | None:
    node = iteration.snapshot.root()
    for step in parents:
        node = node.child(step)
    original = iteration.index_in(node.value, parents[-1])
    if original is None:
        return written
    now = next((at for at, each in enumerate(node.elements) if each.index == original), None)
    # An expression such as add(elementIndex, `1`) keeps its distance from the element.
    return None if now is None else now + written - iteration.position
