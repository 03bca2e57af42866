"""Rewrites the tables of built-in kinds from a real API server with every API switched on.

Run from the project's root: python -m scripts.generate_builtin_tables
"""

import msgspec

from backscan.cluster.builtin import SCHEMAS_TABLE, TYPES_TABLE
from backscan.cluster.live.discovery import DISCOVERY_FORMATS, DISCOVERY_PATHS, catalog_of
from backscan.cluster.openapi import kinds_of_definition, referenced_name, shape_of_schema
from backscan.objects import Json
from scripts.servers.binaries import find_binaries
from scripts.servers.control_plane import ControlPlane

EVERY_API = ("--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true")
MERGE_MARKS = (
    "x-kubernetes-list-map-keys",
    "x-kubernetes-list-type",
    "x-kubernetes-map-type",
    "x-kubernetes-patch-merge-key",
    "x-kubernetes-patch-strategy",
)


class Pruner:
    """Keeps only what bears on a shape, and only the definitions that those parts name."""

    def __init__(self, definitions: dict[str, Json]) -> None:
        self.kept: dict[str, Json] = {}
        self._definitions = definitions
        self._list_keys = {
            key
            for definition in definitions.values()
            for member in definition.get("properties", {}).values()
            for key in member.get("x-kubernetes-list-map-keys", ())
        }

    def keep(self, name: str) -> Json:
        if name not in self.kept:
            self.kept[name] = {}
            self.kept[name] |= self._pruned(self._definitions[name])
        return self.kept[name]

    def _pruned(self, schema: Json) -> Json:
        kept = {mark: schema[mark] for mark in MERGE_MARKS if mark in schema}
        if name := referenced_name(schema):
            kept["$ref"] = name
            self.keep(name)
        if schema.get("type") == "array":
            kept["type"] = "array"
        for key in ("items", "additionalProperties"):
            if inner := self._pruned(schema[key]) if isinstance(schema.get(key), dict) else None:
                kept[key] = inner
        for key, member in schema.get("properties", {}).items():
            if shape_of_schema(member, self._definitions):
                kept.setdefault("properties", {})[key] = self._pruned(member)
            elif key in self._list_keys and "default" in member:
                kept.setdefault("properties", {})[key] = {"default": member["default"]}
        return kept


def main() -> None:
    definitions: dict[str, Json] = {}
    with ControlPlane(find_binaries(), flags=EVERY_API) as server:
        types = catalog_of(
            server.request("GET", path, accept=DISCOVERY_FORMATS) for path in DISCOVERY_PATHS
        ).types
        for entry in server.request("GET", "/openapi/v3")["paths"].values():
            document = server.request("GET", entry["serverRelativeURL"])
            definitions |= document["components"].get("schemas", {})

    served = {(each.group, each.version, each.kind) for each in types}
    pruner = Pruner(definitions)
    for name, definition in definitions.items():
        if served.intersection(kinds_of_definition(definition)):
            mark = "x-kubernetes-group-version-kind"
            pruner.keep(name)[mark] = definition[mark]

    # One entry a line, so that an upgrade makes a readable diff.
    encode = msgspec.json.encode
    TYPES_TABLE.write_bytes(b"[\n%b\n]\n" % b",\n".join(map(encode, types)))
    entries = (encode(name) + b":" + encode(pruner.kept[name]) for name in sorted(pruner.kept))
    SCHEMAS_TABLE.write_bytes(b"{\n%b\n}\n" % b",\n".join(entries))
    print(f"{len(types)} resource types, {len(pruner.kept)} schemas")


if __name__ == "__main__":
    main()
