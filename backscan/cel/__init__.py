"""The Common Expression Language, compiled to closures over plain dicts and lists."""

from backscan.cel.dialects import Dialect
from backscan.cel.export import to_json
from backscan.cel.library.lookups import lookup_bindings
from backscan.cel.program import LazyFields, Program, compile_expression
from backscan.cel.values import Message, type_name

__all__ = [
    "Dialect",
    "LazyFields",
    "Message",
    "Program",
    "compile_expression",
    "lookup_bindings",
    "to_json",
    "type_name",
]
