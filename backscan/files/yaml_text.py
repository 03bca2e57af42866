"""YAML text to plain JSON values and back, with kubectl's meaning."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import yaml

from backscan.errors import InputError
from backscan.files.parsed import Parsed
from backscan.files.yaml_builder import Builder
from backscan.files.yaml_scalars import plain_value
from backscan.limits import YAML_ALIAS_NODES

TEMPLATE = "looks like an unrendered template"

# Braces where a line or a value starts. Further along, they are ordinary text.
_TEMPLATE_ACTION = re.compile(rb"[\s-]*(?:[\w./-]+:\s+\[?)?\{[{%]")
# Wider than any one reader's numbers, since quoting too much is harmless.
_NUMBER_LIKE = re.compile(r"[-+.]*[0-9][-+._0-9a-fA-FoOxX]*")
_REMEDIES = {
    "found character that cannot start any token": (
        "indent with spaces, not tabs; remove ``` fences; quote a value that starts with @, ` or %"
    )
}
_NO_FOLDING = 2**30


def parse_yaml(text: str | bytes) -> list[Any]:
    """Each document that is not empty. Raises InputError."""
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    return [parsed.body for parsed in yaml_values(data)]


def yaml_values(data: bytes, alias_nodes: int = YAML_ALIAS_NODES) -> Iterator[Parsed]:
    try:
        # Joining files, as `helm template` and `cat` do, leaves their byte order marks inside.
        yield from Builder(data.replace(b"\n\xef\xbb\xbf", b"\n"), alias_nodes).documents()
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        problem = f"is not YAML text ({error.reason})"
        raise InputError(problem, line=line, remedy="save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        lines = [mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark]
        # libyaml's wording is fixed text, unlike the exception's own, which quotes the input.
        problem = f"is not valid YAML: {error.problem}"
        suspects = [*lines, lines[-1] - 1]
        invalid = InputError(problem, line=lines[-1], remedy=_REMEDIES.get(error.problem or "", ""))
        raise _template(data, suspects) or invalid from None
    except UnicodeDecodeError:
        raise InputError("is not valid YAML: a tag is not UTF-8") from None
    except InputError as error:
        raise _template(data, [error.line]) or error from None


def _template(data: bytes, suspects: list[int]) -> InputError | None:
    for number, text in enumerate(islice(io.BytesIO(data), max(suspects)), 1):
        if number in suspects and _TEMPLATE_ACTION.match(text):
            remedy = "render it first (helm template), or quote a value that starts with {{"
            return InputError(TEMPLATE, line=number, remedy=remedy)
    return None


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    is_ambiguous = _NUMBER_LIKE.fullmatch(text) or not isinstance(plain_value(text), str)
    style = "|" if "\n" in text else '"' if is_ambiguous else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", str(text), style)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_multi_representer(str, _represent_text)


def dump_yaml(value: Any) -> str:
    """One document, which kubectl and YAML 1.1 readers both read back as the same value."""
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NO_FOLDING)
