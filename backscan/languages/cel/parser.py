"""Parses CEL, within the limits on its size."""

from functools import lru_cache

from backscan import limits
from backscan.errors import ExpressionSyntaxError
from backscan.languages.cel.nodes import Node


@lru_cache(maxsize=1024)
def parse(source: str) -> Node:
    """Only a process that gets here pays for building the grammar."""
    if len(source) > limits.EXPRESSION_CHARACTERS:
        raise ExpressionSyntaxError(
            f"the expression is longer than {limits.EXPRESSION_CHARACTERS:,} characters"
        )
    from backscan.languages.cel.grammar import syntax_tree

    return syntax_tree(source)
