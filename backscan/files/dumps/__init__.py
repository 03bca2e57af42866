"""Reads a large file one object at a time, so that it is never in memory as a whole."""
