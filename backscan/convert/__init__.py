"""Turns classic policies and their exceptions into the CEL kinds."""
