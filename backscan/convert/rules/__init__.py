"""Turns each action of a classic rule into the spec of a CEL policy."""
