"""Reads YAML and JSON files as people have them."""
