"""Removes rows that are old, unused, or of a retired cluster."""
