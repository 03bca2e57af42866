"""Writes classic patches as CEL lists of JSONPatch operations."""
