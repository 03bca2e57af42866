"""Why a change waits until someone allows it."""

from enum import StrEnum


class Hold(StrEnum):
    GITOPS = "gitops"
    DROPS_DATA = "drops-data"
    SERVER_WARNING = "server-warning"
    NO_UNDO = "no-undo"
    CREATE = "create"
    DELETE = "delete"
    TRIGGERED = "triggered"


SECRET_VALUES = "it involves a Secret's values, which are never stored, so it cannot be undone"
