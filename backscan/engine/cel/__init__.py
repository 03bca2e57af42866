"""Policies written in CEL: Kyverno's ValidatingPolicy and Kubernetes' own admission policies."""
