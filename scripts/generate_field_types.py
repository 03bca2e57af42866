"""Rewrites the field types that `backscan convert` knows, from a real API server.

Run from the project's root: python -m scripts.generate_field_types
"""

import re

import msgspec

from backscan.cluster.builtin import builtin_types
from backscan.cluster.openapi import kinds_of_definition
from backscan.convert.expressions.field_types import TABLE, entry_of, short_name
from backscan.objects import Json
from scripts.servers.binaries import find_binaries
from scripts.servers.control_plane import ControlPlane


def main() -> None:
    definitions: dict[str, Json] = {}
    with ControlPlane(find_binaries()) as server:
        for entry in server.request("GET", "/openapi/v3")["paths"].values():
            document = server.request("GET", entry["serverRelativeURL"])
            definitions |= document["components"].get("schemas", {})

    names = {kind: name for name, each in definitions.items() for kind in kinds_of_definition(each)}
    entries = {short_name(name): entry_of(each) for name, each in definitions.items()}
    table: Json = {}
    for each in builtin_types():
        if name := names.get((each.group, each.version, each.kind)):
            table.setdefault(f"{each.group}/{each.kind}", short_name(name))
    encode, pending = msgspec.json.encode, list(table.values())
    for name in pending:
        if name in entries and name not in table:
            table[name] = entries[name]
            pending += re.findall(r'"([^"]+)"', encode(entries[name]).decode())

    # One entry a line, so that an upgrade makes a readable diff.
    lines = (encode(name) + b":" + encode(table[name]) for name in sorted(table))
    TABLE.write_bytes(b"{\n%b\n}\n" % b",\n".join(lines))
    print(f"{len(table)} entries")


if __name__ == "__main__":
    main()
