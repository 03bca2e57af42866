"""Classic rules name kinds, and CEL policies name resources. Only a cluster or a CRD links them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from backscan.cluster.builtin import builtin_types
from backscan.cluster.catalog import ResourceType
from backscan.cluster.files.kinds import FileKinds, usual_plural
from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.field_types import UNKNOWN, Type, entry_of, kind_entry, type_of
from backscan.engine.classic.kinds import KindPattern, parse_kind
from backscan.objects import Json, dig
from backscan.values.wildcards import has_wildcard, wildcard_match


class Kind(NamedTuple):
    """One entry of `kinds`, resolved. `namespaced` is None where that is not known."""

    pattern: KindPattern
    plural: str
    namespaced: bool | None = None
    # Its entry in the table of field types, if its schema is known.
    entry: Any = None
    is_guessed: bool = False

    @property
    def resource(self) -> str:
        return "/".join(filter(None, (self.plural, self.pattern.subresource)))


class KnownKinds:
    def __init__(
        self,
        definitions: Sequence[Json] = (),
        served: Iterable[ResourceType] = (),
        *,
        guesses_plurals: bool = False,
    ) -> None:
        self._types = (*FileKinds(definitions, {}).catalog.types, *served)
        self._guesses_plurals = guesses_plurals
        self._entries = {
            (dig(each, "spec", "group"), dig(each, "spec", "names", "kind")): entry_of(schema)
            for each in definitions
            for version in (dig(each, "spec", "versions") or ())
            if isinstance(schema := dig(version, "schema", "openAPIV3Schema"), dict)
        }

    def resolve(self, text: str) -> Kind:
        pattern = parse_kind(text)
        if any(part != "*" and has_wildcard(part) for part in pattern):
            raise DeclinedError(f"{text} has a wildcard inside a name, which resourceRules cannot")
        if pattern.kind == "*":
            return Kind(pattern, "*")
        group = "*" if pattern.group == "extensions" else pattern.group
        named = [
            t for t in self._types if t.kind == pattern.kind and wildcard_match(group, t.group)
        ]
        if not named:
            if self._guesses_plurals:
                return Kind(pattern, usual_plural(pattern.kind), is_guessed=True)
            raise DeclinedError(
                f"the plural of {text} is not known, and a wrong one would match nothing; "
                "give its CustomResourceDefinition, --cluster or --guess-plurals"
            )
        if len({each.plural for each in named}) > 1:
            raise DeclinedError(f"{text} names several resources; write group/version/Kind")
        first = named[0]
        if pattern.kind == "Pod" and first in builtin_types():
            pattern = pattern._replace(group="", version="v1")
        entry = kind_entry(first.group, first.kind) or self._entries.get((first.group, first.kind))
        return Kind(pattern, first.plural, first.namespaced, None if pattern.subresource else entry)


def type_of_kinds(kinds: Sequence[Kind]) -> Type:
    entries = [each.entry for each in kinds]
    return type_of(entries) if all(entries) else UNKNOWN


def resource_rules(kinds: Sequence[Kind], operations: Sequence[str]) -> list[Json]:
    """Kinds of the same groups and version share a rule."""
    resources: dict[tuple[str, str], list[str]] = {}
    for each in kinds:
        resources.setdefault((each.pattern.group, each.pattern.version), []).append(each.resource)
    groups: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for (group, version), named in resources.items():
        groups.setdefault((version, tuple(dict.fromkeys(named))), []).append(group)
    return [
        {
            "apiGroups": listed,
            "apiVersions": [version],
            **({"operations": list(operations)} if operations else {}),
            "resources": list(named),
        }
        for (version, named), listed in groups.items()
    ]
