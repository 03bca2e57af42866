"""Merges an ApplyConfiguration as server-side apply does, without field ownership."""

from typing import Any, NamedTuple

from jsonpatch import path_join

from backscan.changes.edits import canonical
from backscan.cluster.shapes import Shape
from backscan.engine.mutation.patches.effects import Effects
from backscan.errors import EvaluationError
from backscan.objects import Json
from backscan.values.equality import json_equal

_Steps = tuple[str | int, ...]


def apply_configuration(
    resource: Json,
    configuration: Any,
    shape: Shape | None,
    effects: Effects | None = None,
    *,
    replaces_atomic: bool = False,
) -> Any:
    """Without `replaces_atomic`, an atomic value is refused, as by a MutatingAdmissionPolicy."""
    if not isinstance(configuration, dict):
        raise _invalid("the expression must give an Object")
    return _Merge(effects or Effects(), replaces_atomic).value(resource, configuration, shape, ())


def _invalid(problem: str) -> EvaluationError:
    return EvaluationError(f"invalid ApplyConfiguration: {problem}")


class _Merge(NamedTuple):
    effects: Effects
    replaces_atomic: bool

    def value(self, old: Any, patch: Any, shape: Shape | None, steps: _Steps) -> Any:
        if patch is None:
            raise _invalid(f"{_dotted(steps)} is null; use a JSONPatch to remove a field")
        if old is not None and any(
            isinstance(old, t) != isinstance(patch, t) for t in (dict, list)
        ):
            raise _invalid(f"{_dotted(steps)} has the wrong type")
        if isinstance(patch, dict) and not (shape and shape.atomic_map):
            return self._mapping(old, patch, shape, steps)
        if isinstance(patch, list) and shape and shape.list_type in ("set", "map"):
            patch = self._list(old or [], patch, shape, steps)
        elif isinstance(patch, dict | list):
            if not self.replaces_atomic:
                raise _invalid(
                    f"may not mutate atomic arrays, maps or structs: {_dotted(steps)};"
                    " use a JSONPatch, or a MutatingPolicy's evaluation.useServerSideApply"
                )
            self.effects.replaced(path_join(steps), old, patch)
        return old if json_equal(old, patch) else patch

    def _mapping(self, old: Json | None, patch: Json, shape: Shape | None, steps: _Steps) -> Any:
        base = old or {}
        changes = {
            key: new
            for key, value in patch.items()
            if (new := self.value(base.get(key), value, shape and shape.child(key), (*steps, key)))
            is not base.get(key)
        }
        return base | changes if changes or old is None else old

    def _list(self, old: list[Any], patch: list[Any], shape: Shape, steps: _Steps) -> list[Any]:
        """Elements that the patch names take its order. Others stay ahead of the next named one
        that they preceded, and new ones follow them."""
        path = _dotted(steps)
        names = [_name(element, shape, path) for element in patch]
        named = set(names)
        if len(named) != len(names):
            raise _invalid(f"{path} names an element twice")
        old_names = [_name(element, shape, path) for element in old]
        places = {name: index for index, name in enumerate(old_names)}
        if len(places) != len(old) and any(old_names.count(name) > 1 for name in names):
            raise _invalid(f"{path} has two elements with the key that the patch names")
        shared = [places[name] for name in reversed(names) if name in places]
        merged: list[Any] = []
        passed = 0

        def keep_until(stop: int) -> int:
            merged.extend(
                old[index] for index in range(passed, stop) if old_names[index] not in named
            )
            return stop

        for name, element in zip(names, patch, strict=True):
            passed = keep_until(shared[-1] if shared and shared[-1] >= passed else len(old))
            current = old[shared.pop()] if name in places else None
            merged.append(self.value(current, element, shape.items, (*steps, len(merged))))
        keep_until(len(old))
        return merged


def _dotted(steps: _Steps) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)


def _name(element: Any, shape: Shape, path: str) -> str:
    if shape.list_type == "set":
        return canonical(element)
    fields = shape.key_defaults | element if isinstance(element, dict) else {}
    if not any(key in element for key in shape.list_keys if key in fields):
        raise _invalid(f"each element of {path} needs {' and '.join(shape.list_keys)}")
    return canonical([fields.get(key) for key in shape.list_keys])
