"""Finds the aims that cover an object, without trying each of them."""

import re
from collections import defaultdict
from typing import Generic, TypeVar

from backscan.objects import labels_of
from backscan.policies.compiled import Subject
from backscan.policies.mutation_rule import Aim, Label
from backscan.values.wildcards import wildcard_match

T = TypeVar("T")

# The start and stop of the part of a name that a pattern spells out.
_Span = tuple[int, int | None]
_Key = tuple[str, _Span, str, _Span, str, Label | None]


class AimIndex(Generic[T]):
    """Files each aim under its kind, the literal ends of its names, and one of its labels."""

    def __init__(self) -> None:
        self._filed: dict[_Key, list[tuple[int, Aim, T]]] = defaultdict(list)
        self._spans: dict[str, set[tuple[_Span, _Span]]] = defaultdict(set)
        self._count = 0
        self._has_labels = False

    def add(self, kind: str, aim: Aim, owner: T) -> None:
        (namespace_span, namespace), (name_span, name) = map(_literal, (aim.namespace, aim.name))
        self._spans[kind].add((namespace_span, name_span))
        place = kind, namespace_span, namespace, name_span, name
        choices: list[list[_Key]] = [[(*place, label) for label in each] for each in aim.labels]
        # The label that the fewest aims are filed under so far is the one that tells them apart.
        for key in min(choices, key=self._crowding, default=[(*place, None)]):
            self._filed[key].append((self._count, aim, owner))
        self._count += 1
        self._has_labels |= bool(choices)

    def candidates(self, target: Subject) -> list[tuple[Aim, T]]:
        """In the order that they were added. `Aim.admits` is left to the caller."""
        _, kind, namespace, name = target.ref
        labels = [None, *(_label_keys(target) if self._has_labels else ())]
        found = {
            number: (aim, owner)
            for outer, inner in self._spans.get(kind, ())
            for label in labels
            for number, aim, owner in self._filed.get(
                (kind, outer, namespace[slice(*outer)], inner, name[slice(*inner)], label), ()
            )
            if aim.kinds.matches(target.type)
            and wildcard_match(aim.namespace or "*", namespace)
            and wildcard_match(aim.name or "*", name)
        }
        return [found[number] for number in sorted(found)]

    def _crowding(self, keys: list[_Key]) -> int:
        return sum(len(self._filed.get(key, ())) for key in keys)


def _literal(pattern: str) -> tuple[_Span, str]:
    parts = re.split(r"[*?]", pattern or "*")
    if len(parts) == 1:
        return (0, None), pattern
    prefix, suffix = parts[0], parts[-1]
    return (
        ((-len(suffix), None), suffix) if len(suffix) > len(prefix) else ((0, len(prefix)), prefix)
    )


def _label_keys(target: Subject) -> list[Label]:
    labels = labels_of(target.resource)
    return [(key, each) for key, value in labels.items() for each in (str(value), None)]
