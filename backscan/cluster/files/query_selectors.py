"""The labelSelector and fieldSelector parameters of a listing."""

import operator
import re
from collections.abc import Callable
from typing import Any

from backscan.errors import RefusedError
from backscan.objects import Json, dig

Test = Callable[[Json], bool]

_LABEL_SEPARATOR = re.compile(r",(?![^()]*\))")
_LABEL_TERM = re.compile(
    r"!\s*(?P<absent>[\w./-]+)|(?P<key>[\w./-]+)(?:"
    r"\s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*)"
    r"|\s*(?P<order>[<>])\s*(?P<bound>\d{1,18})"
    r"|\s+(?P<word>in|notin)\s*\((?P<values>[\w\s.,-]*)\))?",
    re.ASCII,
)
_FIELD_SEPARATOR = re.compile(r"(?<!\\),")
_FIELD_TERM = re.compile(r"(?P<path>[\w.]+)(?P<sign>==?|!=)(?P<value>.*)")
# An object leaves these out when they are false, and the server still selects on "false".
_FLAGS = ("spec.unschedulable", "spec.hostNetwork")


def compile_query_selectors(labels: str, fields: str) -> Test:
    """Raises RefusedError."""
    tests = [_label_test(term.strip()) for term in _LABEL_SEPARATOR.split(labels) if labels.strip()]
    tests += [_field_test(term) for term in _FIELD_SEPARATOR.split(fields) if term]
    return lambda resource: all(test(resource) for test in tests)


def _label_test(text: str) -> Test:
    term = _LABEL_TERM.fullmatch(text)
    if term is None:
        raise RefusedError("the labelSelector is not valid")

    def label(resource: Json) -> Any:
        return dig(resource, "metadata", "labels", term["absent"] or term["key"])

    if term["order"]:
        compare, bound = operator.lt if term["order"] == "<" else operator.gt, int(term["bound"])
        return lambda each: str(label(each)).isdecimal() and compare(int(label(each)), bound)
    if not (term["sign"] or term["word"]):
        return lambda each: (label(each) is None) is bool(term["absent"])
    values = [value.strip() for value in (term["value"] or term["values"] or "").split(",")]
    inside = (term["sign"] or term["word"]) not in ("!=", "notin")
    return lambda each: (label(each) in values) is inside


def _field_test(text: str) -> Test:
    term = _FIELD_TERM.fullmatch(text)
    if term is None:
        raise RefusedError("the fieldSelector is not valid")
    path, wanted = term["path"].split("."), re.sub(r"\\(.)", r"\1", term["value"])
    absent = "false" if term["path"] in _FLAGS else ""

    def holds(resource: Json) -> bool:
        value = dig(resource, *path)
        found = absent if value is None else value if isinstance(value, str) else str(value).lower()
        return (found == wanted) is (term["sign"] != "!=")

    return holds
