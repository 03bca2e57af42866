"""Narrows a set of policies by name or path, and overrides their severity."""

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from backscan.errors import InputError
from backscan.files.documents import Document
from backscan.objects import Json, dig
from backscan.policies.roles import DocumentKey, Role, key_of, kind_of, placed
from backscan.results import SEVERITIES
from backscan.values.wildcards import wildcard_match

_SEVERITY = "policies.kyverno.io/severity"


class PolicyChoice(NamedTuple):
    """A pattern is a policy's name or else its file or a folder above that. Wildcards work."""

    chosen: Sequence[str] = ()
    excluded: Sequence[str] = ()
    # Each as PATTERN=SEVERITY. The last that fits counts.
    severities: Sequence[str] = ()

    def applied_to(self, documents: Sequence[Document]) -> list[Document]:
        """Raises InputError, also for a pattern that fits nothing: it is probably mistyped."""
        if not any(self):
            return list(documents)
        overrides = [_override(each) for each in self.severities]
        patterns = [*self.chosen, *self.excluded, *(pattern for pattern, _ in overrides)]
        keys = [_key(each) for each in documents]
        names = {name for key in keys if key and key.role is Role.POLICY for name in _names(key)}
        paths = [e for e in patterns if not any(wildcard_match(e, name) for name in names)]
        kept, used, has_policy = [], set(), False
        for document, key in zip(documents, keys, strict=True):
            fitting = {each for each in paths if _is_path_of(each, document)}
            is_policy = key is not None and key.role is Role.POLICY
            if key and is_policy:
                fitting |= {e for e in patterns for name in _names(key) if wildcard_match(e, name)}
            used |= fitting
            # A folder that is excluded takes its exceptions along.
            if fitting.intersection(self.excluded) or (
                is_policy and self.chosen and fitting.isdisjoint(self.chosen)
            ):
                continue
            severities = [level for pattern, level in overrides if is_policy and pattern in fitting]
            kept.append(_with_severity(document, severities[-1]) if severities else document)
            has_policy |= is_policy
        if unused := [each for each in patterns if each not in used]:
            problem = f"no policy has the name or path {', '.join(map(repr, unused))}"
            raise InputError(problem, remedy="check the spelling")
        if not has_policy:
            raise InputError("--policy and --exclude-policy leave no policy")
        return kept


EVERY_POLICY = PolicyChoice()


def _override(text: str) -> tuple[str, str]:
    pattern, _, severity = text.rpartition("=")
    if not pattern or severity not in SEVERITIES:
        remedy = f"write POLICY=SEVERITY, with one of {', '.join(SEVERITIES)}"
        raise InputError(f"--set-severity cannot be {text!r}", remedy=remedy)
    return pattern, severity


def duplicates(documents: Sequence[Document]) -> list[str]:
    """A line for each name that differing documents share."""
    by_key: dict[DocumentKey, list[Document]] = defaultdict(list)
    for document in documents:
        if key := _key(document):
            by_key[key].append(document)
    return [
        f"{key} is defined differently at {', '.join(each.place for each in alike)}"
        for key, alike in by_key.items()
        if any(_placed(each) != _placed(alike[0]) for each in alike[1:])
    ]


def _placed(document: Document) -> Json | None:
    kind = kind_of(document.body)
    return placed(document.body, kind) if kind else None


def _key(document: Document) -> DocumentKey | None:
    """None also for a document that is too broken to have a name, which compiling will tell."""
    try:
        body = _placed(document)
        return key_of(body) if body else None
    except InputError:
        return None


def _names(key: DocumentKey) -> set[str]:
    return {key.name, key.qualified_name}


def _is_path_of(pattern: str, document: Document) -> bool:
    """Any whole part of the path as it was given, or the same place spelt another way."""
    if not (document.file and pattern):
        return False
    path = os.path.normpath(pattern).strip("/")
    is_part = wildcard_match(f"*/{path}/*", f"/{document.file}/")
    return is_part or f"{os.path.realpath(document.file)}/".startswith(
        f"{os.path.realpath(pattern)}/"
    )


def _with_severity(document: Document, severity: str) -> Document:
    annotations = dig(document.body, "metadata", "annotations")
    own = annotations if isinstance(annotations, dict) else {}
    metadata = document.body["metadata"] | {"annotations": own | {_SEVERITY: severity}}
    return document._replace(body=document.body | {"metadata": metadata})
