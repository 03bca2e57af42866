"""Writes CEL for what classic rules ask: patterns, conditions and Pod Security."""
