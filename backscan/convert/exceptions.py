"""Classic PolicyExceptions, as those of the CEL policies that their rules became."""

from collections.abc import Sequence
from typing import NamedTuple

from backscan.convert.checks.conditions import conditions_hold, conditions_in
from backscan.convert.checks.pod_security import Waiver
from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.context import with_context
from backscan.convert.expressions.layout import laid_out
from backscan.convert.expressions.syntax import FALSE, Cel, literal, negated, relation
from backscan.convert.matching import Matcher
from backscan.convert.request import Request
from backscan.convert.rules.drafts import named_conditions
from backscan.convert.source import Source
from backscan.engine.classic.exceptions import PolicyException, compile_exception
from backscan.engine.classic.kinds import parse_kind
from backscan.engine.classic.variables import VARIABLE
from backscan.fields import Field
from backscan.objects import Json


class Exemption(NamedTuple):
    """A classic exception, as it bears on one rule."""

    document: Json
    compiled: PolicyException
    # The kinds for which it names the rule or its autogen copy. None where it names them all.
    kinds: list[str] | None
    is_partial: bool

    def waivers(self) -> list[Waiver]:
        """The policy holds what is waived, and the exception switches it on by its own name."""
        name = literal(self.compiled.key.qualified_name)
        applies = relation(name, "in", Cel("exceptions.allowedValues"))
        return [Waiver(each, applies) for each in self.compiled.waivers if self.is_partial]

    def spec(self, request: Request) -> Json | None:
        """All but its `policyRefs`. None if it can match nothing that the policy does."""
        spec = Field(self.document)["spec"]
        if not spec["background"].flag(True):
            raise DeclinedError("a CEL exception cannot be kept out of scans", spec["background"])
        if not request.operations:
            raise DeclinedError("Kyverno applies no exception to a cleanup; use exclude")
        matcher = Matcher(request, any_operation=True)
        home = request.source.key.namespace
        conditions = {
            # A reference gives only a policy's name, which another namespace may use too.
            "namespace": matcher.namespaces([home] if home else []),
            "rules": matcher.kinds([parse_kind(each) for each in self.kinds or ()]),
            "match": matcher.side(spec["match"]),
            "exclude": negated(matcher.side(spec["exclude"])),
            "conditions": _conditions(spec["conditions"], request),
        }
        if FALSE in conditions.values():
            return None
        named = named_conditions(conditions, request.variables)
        parts = {
            "matchConditions": [
                each | {"expression": laid_out(each["expression"])} for each in named
            ],
            "allowedValues": [self.compiled.key.qualified_name] if self.is_partial else None,
            "expiresAt": spec["expiresAt"].value,
        }
        return {key: value for key, value in parts.items() if value}


def exemptions_of(source: Source, exceptions: Sequence[Json]) -> list[Exemption]:
    names = {source.name: ["Pod"], **source.copies}
    has_standard = source.rule["validate"]["podSecurity"].present
    found = []
    for document in exceptions:
        compiled = compile_exception(document)
        # A cleanup policy has no rules to name.
        covered = [n for n in names if not n or compiled.covers(source.key.qualified_name, n)]
        kinds = [kind for name in covered for kind in names[name]]
        if covered:
            is_partial = has_standard and bool(compiled.waivers)
            found.append(
                Exemption(
                    document, compiled, None if len(covered) == len(names) else kinds, is_partial
                )
            )
    return found


def _conditions(field: Field, request: Request) -> Cel:
    """A classic exception that errs excuses nothing, where a CEL one makes the result an error."""
    if isinstance(field.value, dict):
        field = Field({key: each for key, each in field.value.items() if each}, field.path)
    context = request.source.rule["context"]
    scope = with_context(request.scope(as_it_is=True), context)
    holds, written = conditions_hold(field, scope), conditions_in(field)
    listed = [*(written.any_of or ()), *written.all_of]
    # No operator holds for a null key, so a missing one can be read as null.
    is_about_keys = all(
        VARIABLE.fullmatch(str(each["key"].value)) and "{{" not in str(each["value"].value)
        for each in listed
    )
    if holds.errs and is_about_keys and len(written.any_of or ()) < 2:
        holds = conditions_hold(field, scope.lenient())
    if holds.errs:
        raise DeclinedError("they can be an error; give each variable a default with ||", field)
    return holds
