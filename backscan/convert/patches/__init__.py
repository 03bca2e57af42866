"""Writes classic patches as the mutations of a CEL policy."""
