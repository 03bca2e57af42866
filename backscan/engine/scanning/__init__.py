"""Judges objects by compiled policies."""
