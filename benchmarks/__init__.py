"""Measures backscan beside the Kyverno CLI. See docs/performance.md."""
