"""The forms of Kubernetes' names. Each function gives the API server's reasons against a text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Reasons = Iterator[str]


class Form(NamedTuple):
    pattern: str
    rule: str
    examples: tuple[str, ...]

    @property
    def explanation(self) -> str:
        examples = " or ".join(f"'{example}', " for example in self.examples)
        return f"{self.rule} (e.g. {examples}regex used for validation is '{self.pattern}')"

    def faults(self, text: str) -> Reasons:
        if not re.fullmatch(self.pattern, text):
            yield self.explanation


_ENDS = "and must start and end with an alphanumeric character"
_NAME = Form(
    "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]",
    f"must consist of alphanumeric characters, '-', '_' or '.', {_ENDS}",
    ("MyName", "my.name", "123-abc"),
)
_LABEL_VALUE = Form(
    f"({_NAME.pattern})?",
    f"a valid label must be an empty string or {_NAME.rule.removeprefix('must ')}",
    ("MyValue", "my_value", "12345"),
)
_DNS_LABEL = Form(
    "[a-z0-9]([-a-z0-9]*[a-z0-9])?",
    "a lowercase RFC 1123 label must consist of lower case alphanumeric characters "
    f"or '-', {_ENDS}",
    ("my-name", "123-abc"),
)
_SERVICE_NAME = Form(
    "[a-z]([-a-z0-9]*[a-z0-9])?",
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an "
    "alphabetic character, and end with an alphanumeric character",
    ("my-name", "abc-123"),
)
_SUBDOMAIN = Form(
    rf"{_DNS_LABEL.pattern}(\.{_DNS_LABEL.pattern})*",
    "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, "
    f"'-' or '.', {_ENDS}",
    ("example.com",),
)
CONDITION_REASON = Form(
    "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?",
    "a condition reason must start with alphabetic character, optionally followed by a string "
    "of alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'",
    ("my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"),
)


def byte_length(text: str) -> int:
    return len(text.encode(errors="surrogatepass"))


def subdomain_faults(text: str) -> Reasons:
    yield from _length_faults(text, 253)
    yield from _SUBDOMAIN.faults(text)


def dns_label_faults(text: str) -> Reasons:
    yield from _length_faults(text, 63)
    yield from _DNS_LABEL.faults(text)


def service_name_faults(text: str) -> Reasons:
    yield from _length_faults(text, 63)
    yield from _SERVICE_NAME.faults(text)


def label_value_faults(text: str) -> Reasons:
    yield from _length_faults(text, 63)
    yield from _LABEL_VALUE.faults(text)


def qualified_name_faults(text: str) -> Reasons:
    prefix, slash, name = text.rpartition("/")
    if "/" in prefix:
        yield (
            f"a qualified name {_NAME.explanation} with an optional DNS subdomain prefix "
            "and '/' (e.g. 'example.com/MyName')"
        )
        return
    if slash:
        reasons = subdomain_faults(prefix) if prefix else ["must be non-empty"]
        yield from (f"prefix part {reason}" for reason in reasons)
    if not name:
        yield "name part must be non-empty"
    yield from (f"name part {each}" for each in (*_length_faults(name, 63), *_NAME.faults(name)))


def port_name_faults(text: str) -> Reasons:
    yield from _length_faults(text, 15)
    if not re.fullmatch("[-a-z0-9]+", text):
        yield "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)"
    if not re.search("[a-z]", text):
        yield "must contain at least one letter (a-z)"
    if "--" in text:
        yield "must not contain consecutive hyphens"
    if text != text.strip("-"):
        yield "must not begin or end with a hyphen"


def _length_faults(text: str, limit: int) -> Reasons:
    if byte_length(text) > limit:
        yield f"must be no more than {limit} characters"
