"""Judges a Pod, or a controller's Pod template, against one level of the standards."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from backscan.engine.podsecurity.baseline import BASELINE
from backscan.engine.podsecurity.exclusions import Exclusion, compile_exclusions, unexcused
from backscan.engine.podsecurity.pods import pod_of, pod_prefix
from backscan.engine.podsecurity.restricted import RESTRICTED
from backscan.engine.podsecurity.violations import Check
from backscan.engine.podsecurity.wording import Breach, failure_properties
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json
from backscan.results import Outcome, Verdict

_VERSION = re.compile(r"v1\.(0|[1-9][0-9]{0,3})")
_LATEST = sys.maxsize


@dataclass(frozen=True, slots=True)
class PodSecurity:
    level: str
    version: str
    minor_version: int
    checks: tuple[Check, ...]
    exclusions: tuple[Exclusion, ...]

    def judge(self, rule: str, resource: Json, waivers: Sequence[Exclusion] = ()) -> Verdict:
        """The verdict, with Kyverno's message and properties. Controllers need no rewriting.

        `waivers` are the exclusions of every exception that matches the resource. The outcome is
        `skip` if there are violations and they cover all; the caller then names the exceptions.
        """
        try:
            pod = pod_of(resource)
        except EvaluationError as error:
            return Verdict(rule, Outcome.ERROR, str(error))
        breaches = [
            Breach(check, found, found)
            for check in self.checks
            if (found := list(check.find(pod, self.minor_version)))
        ]
        unexcluded = self._excuse(breaches, self.exclusions)
        if not unexcluded:
            return Verdict(rule, Outcome.PASS, f"Validation rule '{rule}' passed.")
        unwaived = self._excuse(breaches, [*self.exclusions, *waivers]) if waivers else unexcluded
        if not unwaived:
            return Verdict(rule, Outcome.SKIP, "rule is skipped due to policy exceptions")
        details = "".join(breach.describe(pod_prefix(resource["kind"])) for breach in unwaived)
        return Verdict(
            rule,
            Outcome.FAIL,
            f"Validation rule '{rule}' failed. "
            f'It violates PodSecurity "{self.level}:{self.version}": {details}',
            failure_properties(self.level, self.version, unwaived),
        )

    def _excuse(self, breaches: list[Breach], exclusions: Sequence[Exclusion]) -> list[Breach]:
        return [
            Breach(check, found, left)
            for check, found, _ in breaches
            if (left := unexcused(check, found, exclusions))
        ]


def compile_pod_security(field: Field) -> PodSecurity:
    """Reads `validate.podSecurity`."""
    field.only("level", "version", "exclude")
    level = field["level"].choice("privileged", "baseline", "restricted")
    minor_version = _minor_version(field["version"])
    # Kyverno applies every check at any level but baseline, even at `privileged`.
    checks = BASELINE if level == "baseline" else BASELINE + RESTRICTED
    return PodSecurity(
        level,
        field["version"].text(),
        minor_version,
        tuple(sorted(checks, key=lambda check: check.id)),
        compile_exclusions(field["exclude"]),
    )


def _minor_version(field: Field) -> int:
    if field.text() in ("", "latest"):
        return _LATEST
    match = _VERSION.fullmatch(field.text())
    if not match:
        raise field.error(f"cannot be {field.value!r}", "use latest, or a version such as v1.32")
    return int(match[1])
