"""Clusters, live or made of files, behind one protocol."""
