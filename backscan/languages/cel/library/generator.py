"""Kyverno's `generator`. It collects the objects that it is given, and writes nothing."""

from dataclasses import dataclass, field
from typing import Any

from backscan.errors import EvaluationError
from backscan.languages.cel.export import to_json
from backscan.languages.cel.frames import weight
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import Opaque

library = Library()


@dataclass(frozen=True, slots=True, eq=False)
class Generator(Opaque):
    type_name = "generator.Context"
    policy_namespace: str
    # Each object with the namespace that it is meant for, which may be empty.
    collected: list[tuple[str, Any]] = field(default_factory=list)


@library.method("Apply", Generator, str, list, cost=weight)
@library.method("apply", Generator, str, list, cost=weight)
def _apply(generator: Generator, namespace: str, objects: list[Any]) -> bool:
    generator.collected.extend((namespace, each) for each in to_json(objects))
    return True


@library.method("Apply", Generator, list, cost=weight)
@library.method("apply", Generator, list, cost=weight)
def _apply_at_home(generator: Generator, objects: list[Any]) -> bool:
    if not generator.policy_namespace:
        raise EvaluationError("only a namespaced policy may leave out the namespace to generate in")
    return _apply(generator, generator.policy_namespace, objects)
