"""Compares an object that a policy made with the one that a suite expects."""

from difflib import unified_diff
from typing import Any

from backscan.changes.diffs import differs, patch_between
from backscan.files.yaml_text import dump_yaml
from backscan.objects import Json, labels_of
from backscan.secrets import is_secret


def difference(expected: Json, got: Json, *, sensitive: bool) -> str:
    """Empty if they agree. As in the Kyverno CLI, a null or empty field is as good as none."""
    expected, got = _tidy(expected), _tidy(got)
    if not differs(expected, got):
        return ""
    if sensitive or is_secret(got) or is_secret(expected):
        # Below a Secret's own keys, even a key can have come from a value.
        paths = ("/".join(each["path"].split("/")[:3]) for each in patch_between(expected, got))
        return "\n".join(f"~ {path} (values are withheld)" for path in dict.fromkeys(paths))
    sides = [dump_yaml(each).splitlines() for each in (expected, got)]
    return "\n".join(unified_diff(sides[0], sides[1], "expected", "got", lineterm=""))


def without_bookkeeping(resource: Json) -> Json:
    """Without the labels that say who generated it."""
    from backscan.engine.generation.ownership import is_bookkeeping

    labels = {key: value for key, value in labels_of(resource).items() if not is_bookkeeping(key)}
    return resource | {"metadata": resource["metadata"] | {"labels": labels}}


def _tidy(value: Any) -> Any:
    if isinstance(value, dict):
        fields = ((key, _tidy(value[key])) for key in sorted(value))
        return {key: each for key, each in fields if each not in (None, {}, [])}
    if isinstance(value, list):
        return [each for each in map(_tidy, value) if each not in (None, {}, [])]
    return value
