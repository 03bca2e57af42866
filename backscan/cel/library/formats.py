"""Kubernetes' named formats, and its escaping of JSON Patch keys."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial

from backscan.cel.functions import Library
from backscan.cel.library.urls import uri_problem
from backscan.cel.values import NOTHING, Maybe, Opaque

library = Library()

_Problems = Callable[[str], list[str]]
_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_NAME = "[A-Za-z0-9](?:[-A-Za-z0-9_.]*[A-Za-z0-9])?"
_UUID = "(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
_BASE64 = "(?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(?:==|[A-Za-z0-9+/][A-Za-z0-9+/=])"
_TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:.[0-9]+)?(?:z|[+-][0-9]{2}:[0-9]{2})"
_ENDS = "and start and end with a letter or a digit"


@dataclass(frozen=True, slots=True)
class _Format(Opaque):
    type_name = "kubernetes.NamedFormat"
    name: str


def _shaped(pattern: str, problem: str, longest: int | None = None) -> _Problems:
    def problems(text: str) -> list[str]:
        is_long = longest is not None and len(text) > longest
        found = [f"must be no more than {longest} characters"] if is_long else []
        return found if re.fullmatch(pattern, text) else [*found, problem]

    return problems


_label = _shaped(_LABEL, f"must have only a-z, 0-9 and '-', {_ENDS}", 63)
_subdomain = _shaped(
    rf"{_LABEL}(?:\.{_LABEL})*", f"must have only a-z, 0-9, '-' and '.', {_ENDS}", 253
)
_service_label = _shaped(
    f"(?=[a-z]){_LABEL}",
    "must have only a-z, 0-9 and '-', start with a letter and not end with '-'",
    63,
)
_name = _shaped(_NAME, f"must have only letters, digits, '-', '_' and '.', {_ENDS}", 63)


def _as_prefix(problems: _Problems, text: str) -> list[str]:
    """A prefix may end with a dash, which Kubernetes masks along with the character before it."""
    return problems(text[:-2] + "a" if len(text) > 1 and text.endswith("-") else text)


def _qualified_name(text: str) -> list[str]:
    prefix, slash, name = text.rpartition("/")
    problems = [f"prefix part {problem}" for problem in _subdomain(prefix)] if slash else []
    return problems + [f"name part {problem}" for problem in _name(name)]


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _is_datetime(text: str) -> bool:
    day, _, time = text.lower().partition("t")
    return _is_date(day) and re.fullmatch(_TIME, time) is not None


_FORMATS: dict[str, _Problems] = {
    "dns1123Label": _label,
    "dns1123Subdomain": _subdomain,
    "dns1035Label": _service_label,
    "dns1123LabelPrefix": partial(_as_prefix, _label),
    "dns1123SubdomainPrefix": partial(_as_prefix, _subdomain),
    "dns1035LabelPrefix": partial(_as_prefix, _service_label),
    "qualifiedName": _qualified_name,
    "labelValue": lambda text: _name(text) if text else [],
    "uri": lambda text: [problem] if (problem := uri_problem(text)) else [],
    "uuid": _shaped(_UUID, "does not match the UUID format"),
    "byte": _shaped(_BASE64, "invalid base64"),
    "date": lambda text: [] if _is_date(text) else ["invalid date"],
    "datetime": lambda text: [] if _is_datetime(text) else ["invalid datetime"],
}

for _format_name in _FORMATS:
    library.function(f"format.{_format_name}")(partial(_Format, _format_name))


@library.function("format.named", str)
def _named(name: str) -> Maybe:
    return Maybe(_Format(name)) if name in _FORMATS else NOTHING


@library.method("validate", _Format, str)
def _validate(wanted: _Format, text: str) -> Maybe:
    problems = _FORMATS[wanted.name](text)
    return Maybe(problems) if problems else NOTHING


@library.function("jsonpatch.escapeKey", str)
def _escape_key(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")
