"""Why a change waits until someone allows it."""

from collections.abc import Collection
from enum import StrEnum


class Hold(StrEnum):
    GITOPS = "gitops"
    DROPS_DATA = "drops-data"
    SERVER_WARNING = "server-warning"
    NO_UNDO = "no-undo"
    CREATE = "create"
    DELETE = "delete"
    TRIGGERED = "triggered"


CREATES = "it creates an object"
DELETES = "it deletes an object"
TRIGGERED = "its rule does not ask to run on existing objects, and ran because a trigger changed"
SECRET_VALUES = "it involves a Secret's values, which are never stored, so it cannot be undone"


def dropped_data(pointers: Collection[str]) -> str:
    """Says what is replaced, where that is known and may be shown."""
    what = ", ".join(sorted(pointers)) or "a list or a mapping"
    return f"it replaces {what} whole, and so drops data that the patch does not name"
