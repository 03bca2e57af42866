"""Scan results, written in the formats that people and other tools read."""
