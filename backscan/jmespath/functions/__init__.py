"""Every function that an expression can call, by name."""

from backscan.jmespath.functions import (
    addresses,
    arithmetic,
    chance,
    encodings,
    standard,
    strings,
    structures,
    times,
)

FUNCTIONS = {
    function.name: function
    for module in (standard, addresses, arithmetic, chance, encodings, strings, structures, times)
    for function in module.library.functions
}
