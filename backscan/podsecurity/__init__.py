"""`validate.podSecurity`: the Pod Security Standards, with Kyverno's exclusions."""

from backscan.podsecurity.exclusions import Exclusion, compile_exclusions
from backscan.podsecurity.rule import PodSecurity, compile_pod_security

__all__ = ["Exclusion", "PodSecurity", "compile_exclusions", "compile_pod_security"]
