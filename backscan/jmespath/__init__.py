"""JMESPath in Kyverno's dialect, compiled to closures."""

from backscan.jmespath.query import Query, UnknownKeyError, compile_query

__all__ = ["Query", "UnknownKeyError", "compile_query"]
