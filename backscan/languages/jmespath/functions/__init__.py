"""Every function that an expression can call, by name."""

from backscan.languages.jmespath.functions import (
    addresses,
    arithmetic,
    encodings,
    standard,
    strings,
    structures,
    times,
)
from backscan.languages.jmespath.functions.signatures import Function

FUNCTIONS: dict[str, Function] = {
    function.name: function
    for module in (standard, addresses, arithmetic, encodings, strings, structures, times)
    for function in module.library.functions
}
