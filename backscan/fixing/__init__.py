"""Carries planned changes into the manifest files that the objects came from."""
