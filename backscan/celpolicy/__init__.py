"""Policies written in CEL: Kyverno's ValidatingPolicy and Kubernetes' own admission policies."""

from backscan.celpolicy.bindings import check_binding
from backscan.celpolicy.compile import compile_validation
from backscan.celpolicy.exceptions import check_exception

__all__ = ["check_binding", "check_exception", "compile_validation"]
