"""Kubernetes' library of semantic versions."""

import re
from dataclasses import dataclass
from functools import partial

from backscan.errors import EvaluationError
from backscan.languages.cel.functions import Library, succeeds
from backscan.languages.cel.values import Opaque, checked_int
from backscan.values.versions import Version, parse_version

library = Library()

_LEADING_ZEROS = re.compile(r"^0+(?=[0-9])")


@dataclass(frozen=True, slots=True, order=True)
class _Semver(Opaque):
    type_name = "kubernetes.Semver"
    version: Version


@library.parser("semver", "isSemver")
@library.function("semver", str, bool)
def _parse(text: str, normalize: bool = False) -> _Semver:
    version = parse_version(_normalized(text) if normalize else text)
    if version is None:
        raise EvaluationError(f'"{text}" is not a semantic version')
    return _Semver(version)


def _normalized(text: str) -> str:
    """Without a leading `v` or leading zeros, and with a missing minor or patch number as 0."""
    parts = [_LEADING_ZEROS.sub("", part) for part in text.removeprefix("v").split(".", 2)]
    return ".".join(parts + ["0"] * (3 - len(parts)))


library.function("isSemver", str, bool)(partial(succeeds, _parse))
library.method("major", _Semver)(lambda semver: checked_int(semver.version.major))
library.method("minor", _Semver)(lambda semver: checked_int(semver.version.minor))
library.method("patch", _Semver)(lambda semver: checked_int(semver.version.patch))
library.comparisons(_Semver)
