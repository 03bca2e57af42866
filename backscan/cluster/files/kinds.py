"""The kinds of a cluster made of files: built-in ones, those of given CRDs, and any that occur."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from backscan.cluster.builtin import builtin_shape, builtin_types, custom_shape
from backscan.cluster.catalog import Catalog, ResourceType
from backscan.cluster.misspelt_kinds import meant_kind
from backscan.cluster.shapes import Shape
from backscan.objects import Json, api_group, dig


class FileKinds:
    """`occurring` says, for each apiVersion and kind, whether any such object has a namespace."""

    def __init__(self, definitions: Iterable[Json], occurring: Mapping[tuple[str, str], bool]):
        types = {(each.api_version, each.kind): each for each in builtin_types()}
        self._schemas: dict[ResourceType, Any] = {}
        for definition in definitions:
            for defined, schema in _defined_types(definition):
                if types.setdefault((defined.api_version, defined.kind), defined) is defined:
                    self._schemas[defined] = schema
        self._known = {(each.group, each.kind): each for each in reversed(types.values())}
        for each in builtin_types():
            if each.group in ("apps", "networking.k8s.io"):
                self._known.setdefault(("extensions", each.kind), each)
        taken = {(each.group, each.plural) for each in types.values()}
        with_namespaces = {
            (api_group(api_version), kind)
            for (api_version, kind), has_namespace in occurring.items()
            if has_namespace
        }
        for api_version, kind in sorted(occurring.keys() - types.keys()):
            group, _, version = api_version.rpartition("/")
            # A misspelt kind must not answer the look-ups that are meant for the real one.
            plural = kind if (group, usual_plural(kind)) in taken else usual_plural(kind)
            guess = ResourceType(group, "", kind, plural, (group, kind) in with_namespaces)
            model = self._known.get((group, kind), guess)
            types[api_version, kind] = replace(model, group=group, version=version)
        self.catalog = Catalog(types.values(), is_live=False)

    def is_namespaced(self, group: str, kind: str) -> bool | None:
        """None for a kind that is neither built in nor defined."""
        known = self._known.get((group, kind))
        return known.namespaced if known else None

    def doubt_about(self, group: str, kind: str) -> tuple[str, bool]:
        """Why a kind looks wrong, if it does, and whether it is a near miss of a known one."""
        if (group, kind) in self._known:
            return "", False
        known = {name.lower(): name for each, name in self._known if each == group}
        doubt = f"{group or 'the core API group'} has no kind {kind}"
        if meant := known.get(kind.lower()) or meant_kind(kind, group):
            return f"{doubt}, so rules for {meant} do not see it", True
        return (doubt if any(each.group == group for each in builtin_types()) else ""), False

    def shape(self, resource_type: ResourceType) -> Shape | None:
        if resource_type not in self._schemas:
            return builtin_shape(resource_type)
        from backscan.cluster.openapi import shape_of_schema

        schema = self._schemas[resource_type]
        return custom_shape(shape_of_schema(schema)) if isinstance(schema, dict) else None


def _defined_types(definition: Json) -> Iterable[tuple[ResourceType, Any]]:
    """Nothing for an incomplete definition, which is still an object to scan."""
    spec = definition.get("spec")
    group, kind, plural = (
        dig(spec, "group"),
        dig(spec, "names", "kind"),
        dig(spec, "names", "plural"),
    )
    if not all(isinstance(each, str) and each for each in (group, kind, plural)):
        return
    versions = dig(spec, "versions")
    for version in versions if isinstance(versions, list) else [{"name": dig(spec, "version")}]:
        if isinstance(name := dig(version, "name"), str):
            given = dig(version, "subresources")
            subresources = tuple(sorted(given)) if isinstance(given, dict) else ()
            namespaced = dig(spec, "scope") != "Cluster"
            defined = ResourceType(group, name, kind, plural, namespaced, subresources)
            yield defined, dig(version, "schema", "openAPIV3Schema")


def usual_plural(kind: str) -> str:
    word = kind.lower()
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return word + "es"
    if word.endswith("y") and not word.endswith(("ay", "ey", "oy", "uy")):
        return word[:-1] + "ies"
    return word + "s"
