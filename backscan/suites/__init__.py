"""Runs the test suites of the Kyverno CLI."""
