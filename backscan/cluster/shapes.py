"""The part of a kind's schema that says how its fields merge."""

from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Shape:
    """One value of an object. A value without a shape is a plain map, atomic list or scalar."""

    fields: dict[str, "Shape"] = field(default_factory=dict)
    # The shape of a list's elements, or of a free-form map's values.
    items: "Shape | None" = None
    # For strategic merge patches, which only built-in kinds have.
    merges: bool = False
    merge_key: str = ""
    # For server-side apply: "atomic", "set" or "map" on a list, and "" on anything else.
    list_type: str = ""
    list_keys: tuple[str, ...] = ()
    # Values that the server gives to list keys left out, such as a port's protocol.
    key_defaults: dict[str, object] = field(default_factory=dict)
    atomic_map: bool = False

    def child(self, key: str) -> "Shape | None":
        return self.fields.get(key, self.items)
