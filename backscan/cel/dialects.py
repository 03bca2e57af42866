"""What each host of CEL offers to its expressions."""

from enum import Enum, auto
from functools import cache

from backscan.cel.functions import Library
from backscan.cel.library import lookups, standard


class Dialect(Enum):
    KYVERNO = auto()
    KUBERNETES = auto()
    FLUX = auto()


class Environment(Library):
    def __init__(
        self, *parts: Library, has_objects: bool, library_variables: tuple[str, ...] = ()
    ) -> None:
        super().__init__(*parts)
        self.names = frozenset(signature.name for signature in self.overloads)
        self.has_objects = has_objects
        self.library_variables = library_variables

    def has_message(self, type_name: str) -> bool:
        return self.has_objects and (
            type_name == "JSONPatch" or type_name.partition(".")[0] == "Object"
        )


@cache
def environment_of(dialect: Dialect) -> Environment:
    return Environment(
        standard.library, lookups.library, has_objects=True, library_variables=lookups.VARIABLES
    )
