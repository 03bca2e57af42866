"""The message and the report properties of a failure, as Kyverno writes them."""

import json
from typing import NamedTuple

from backscan.engine.podsecurity.baseline import APP_ARMOR, PROBE_HOSTS
from backscan.engine.podsecurity.violations import Check, Violation
from backscan.results import Properties
from backscan.values.images import parse_image


class Breach(NamedTuple):
    """A failed check: all that it found, and what no exclusion has excused."""

    check: Check
    found: list[Violation]
    left: list[Violation]

    def describe(self, prefix: str) -> str:
        listed = [] if self.check is PROBE_HOSTS else self.left
        fields = ", ".join(violation.describe(prefix) for violation in listed)
        return f"(Forbidden reason: {self._reason()}, field error list: [{fields}])"

    def images(self) -> list[str] | None:
        """Those of the containers that have the first kind of fault."""
        faults = [violation for violation in self.found if violation.container]
        if not faults or not self.check.names_images:
            return None
        return [_image(fault) for fault in faults if _kind(fault) == _kind(faults[0])]

    def _reason(self) -> str:
        if self.check is not APP_ARMOR:
            return self.check.reason
        profiles = {v.path if v.path.startswith("metadata") else v.found for v in self.found}
        return self.check.reason + "s" * (len(profiles) > 1)


def failure_properties(level: str, version: str, breaches: list[Breach]) -> Properties:
    controls = [
        {"ID": breach.check.id, "Name": breach.check.control, "Images": breach.images()}
        for breach in breaches
    ]
    return (
        ("controls", ",".join(breach.check.id for breach in breaches)),
        ("controlsJSON", json.dumps(controls, separators=(",", ":"))),
        ("standard", level),
        ("version", version),
    )


def _kind(violation: Violation) -> str:
    field = violation.path.rpartition(".")[2]
    return violation.remark if field == "runAsNonRoot" else field


def _image(violation: Violation) -> str:
    container = violation.container
    image = parse_image((container and container.image) or "")
    return image.reference if image else (container and container.name) or ""
