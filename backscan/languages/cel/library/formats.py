"""Kubernetes' named formats, and its escaping of JSON Patch keys."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import partial

import jsonpointer

from backscan.languages.cel.functions import Library
from backscan.languages.cel.library.urls import uri_problem
from backscan.languages.cel.values import NOTHING, Maybe, Opaque
from backscan.values import names

library = Library()

_Problems = Callable[[str], Iterable[str]]
_UUID = "(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}"
_BASE64 = "(?:[A-Za-z0-9+/]{4})*[A-Za-z0-9+/]{2}(?:==|[A-Za-z0-9+/][A-Za-z0-9+/=])"
_TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:.[0-9]+)?(?:z|[+-][0-9]{2}:[0-9]{2})"


@dataclass(frozen=True, slots=True)
class _Format(Opaque):
    type_name = "kubernetes.NamedFormat"
    name: str


def _shaped(pattern: str, problem: str) -> _Problems:
    return lambda text: [] if re.fullmatch(pattern, text) else [problem]


def _as_prefix(problems: _Problems, text: str) -> Iterable[str]:
    """A prefix may end with a dash, which Kubernetes masks along with the character before it."""
    return problems(text[:-2] + "a" if len(text) > 1 and text.endswith("-") else text)


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _is_datetime(text: str) -> bool:
    day, _, time = text.lower().partition("t")
    return _is_date(day) and re.fullmatch(_TIME, time) is not None


_FORMATS: dict[str, _Problems] = {
    "dns1123Label": names.dns_label_faults,
    "dns1123Subdomain": names.subdomain_faults,
    "dns1035Label": names.service_name_faults,
    "dns1123LabelPrefix": partial(_as_prefix, names.dns_label_faults),
    "dns1123SubdomainPrefix": partial(_as_prefix, names.subdomain_faults),
    "dns1035LabelPrefix": partial(_as_prefix, names.service_name_faults),
    "qualifiedName": names.qualified_name_faults,
    "labelValue": names.label_value_faults,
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
    problems = list(_FORMATS[wanted.name](text))
    return Maybe(problems) if problems else NOTHING


library.function("jsonpatch.escapeKey", str)(jsonpointer.escape)
