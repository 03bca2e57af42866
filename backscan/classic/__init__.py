"""ClusterPolicy and Policy: Kyverno's classic rules."""

from backscan.classic.exceptions import check_exception
from backscan.classic.policy import compile_validation

__all__ = ["check_exception", "compile_validation"]
