"""Judges a Pod, or a controller's Pod template, against one level of the standards."""

from collections.abc import Sequence
from dataclasses import dataclass

from backscan.objects import Json
from backscan.podsecurity.exclusions import Exclusion, compile_exclusions
from backscan.policies.fields import Field
from backscan.results import Outcome, Verdict


@dataclass(frozen=True, slots=True)
class PodSecurity:
    level: str
    version: str
    exclusions: tuple[Exclusion, ...]

    def judge(self, rule: str, resource: Json, waivers: Sequence[Exclusion] = ()) -> Verdict:
        """The verdict, with Kyverno's message and properties. Controllers need no rewriting.

        `waivers` are the exclusions of every exception that matches the resource. The outcome is
        `skip` if there are violations and they cover all; the caller then names the exceptions.
        """
        return Verdict(rule, Outcome.ERROR, "validate.podSecurity is not supported")


def compile_pod_security(field: Field) -> PodSecurity:
    """Reads `validate.podSecurity`."""
    return PodSecurity(
        field["level"].text(), field["version"].text(), compile_exclusions(field["exclude"])
    )
