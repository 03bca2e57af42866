"""Checks everything that backscan relies on."""
