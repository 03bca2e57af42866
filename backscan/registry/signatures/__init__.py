"""Checks signatures that have been fetched. Nothing here opens a connection."""
