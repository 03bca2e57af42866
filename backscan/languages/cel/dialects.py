"""What each host of CEL offers to its expressions."""

from enum import Enum, auto
from functools import cache

from backscan.languages.cel.functions import Library
from backscan.languages.cel.library import (
    compression,
    encoders,
    formats,
    formatting,
    generator,
    images,
    kyverno,
    lists,
    lookups,
    network,
    numbers,
    quantities,
    regexes,
    registries,
    sets,
    standard,
    strings,
    times,
    urls,
    versions,
)

_FLUX = (standard, times, strings, formatting, sets, encoders)
_KUBERNETES = (*_FLUX, lists, regexes, quantities, versions, urls, network, formats)
_KYVERNO = (*_KUBERNETES, numbers, images, kyverno, compression, lookups, registries, generator)


class Dialect(Enum):
    """Each offers all that the next does."""

    KYVERNO = auto()
    KUBERNETES = auto()
    FLUX = auto()


class Environment(Library):
    def __init__(self, dialect: Dialect) -> None:
        modules = {Dialect.KYVERNO: _KYVERNO, Dialect.KUBERNETES: _KUBERNETES, Dialect.FLUX: _FLUX}
        super().__init__(*(module.library for module in modules[dialect]))
        self.names = frozenset(signature.name for signature in self.overloads)
        self.is_for_admission = dialect is not Dialect.FLUX
        self.library_variables = lookups.VARIABLES if dialect is Dialect.KYVERNO else ()

    def has_message(self, type_name: str) -> bool:
        return self.is_for_admission and (
            type_name == "JSONPatch" or type_name.partition(".")[0] == "Object"
        )


@cache
def environment_of(dialect: Dialect) -> Environment:
    return Environment(dialect)
