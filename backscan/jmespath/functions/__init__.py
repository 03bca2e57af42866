"""Every function that an expression can call, by name."""

from backscan.jmespath.functions import arithmetic, encodings, standard, strings, structures

FUNCTIONS = {
    function.name: function
    for module in (standard, arithmetic, encodings, strings, structures)
    for function in module.library.functions
}
