"""What a patch does on its way that its result does not show."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jsonpointer import escape

from backscan.changes.edits import canonical


class Shift(NamedTuple):
    """An insertion into a list or a removal from it, which moves the elements after it."""

    pointer: str
    position: int
    is_insertion: bool


@dataclass(slots=True)
class Effects:
    # Pointers to the lists and mappings that lost something which the patch did not name.
    dropped: list[str] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)

    def replaced(self, pointer: str, old: Any, new: Any, *, is_deliberate: bool = False) -> None:
        """A value is replaced whole. Where the patch says so, a mapping's fields may go."""
        if isinstance(old, list):
            if not _keeps_elements(old, new if isinstance(new, list) else []):
                self.dropped.append(pointer)
        elif isinstance(old, dict):
            fields = new if isinstance(new, dict) else {}
            if not is_deliberate and old.keys() - fields.keys():
                self.dropped.append(pointer)
                return
            for key, value in old.items():
                inner = f"{pointer}/{escape(key)}"
                self.replaced(inner, value, fields.get(key), is_deliberate=is_deliberate)


def _keeps_elements(old: list[Any], new: list[Any]) -> bool:
    written = set(map(canonical, new))
    return all(
        canonical(element) in written or any(_succeeds(each, element) for each in new)
        for element in old
    )


def _succeeds(new: Any, old: Any) -> bool:
    """An element with the old one's name may give its fields other values; any may add fields."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return False
    return _keeps(old, new, any_value="name" in old and old["name"] == new.get("name"))


def _keeps(old: Any, new: Any, *, any_value: bool) -> bool:
    if isinstance(old, dict):
        return isinstance(new, dict) and all(
            key in new and _keeps(value, new[key], any_value=any_value)
            for key, value in old.items()
        )
    if isinstance(old, list):
        return isinstance(new, list) and _keeps_elements(old, new)
    return any_value or bool(old == new)
