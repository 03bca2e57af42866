"""Converts a set of classic policies with their exceptions, rule by rule."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from backscan.compiler.policy_set import PolicySet
from backscan.convert.declined import DeclinedError, at
from backscan.convert.documents import API_VERSION, exception_metadata, name_of, policy_document
from backscan.convert.exceptions import Exemption, exemptions_of
from backscan.convert.kinds import KnownKinds
from backscan.convert.rules.cleanup import deleting_policies
from backscan.convert.rules.drafts import Draft
from backscan.convert.rules.generation import generating_policies
from backscan.convert.rules.image_verification import image_policies
from backscan.convert.rules.mutation import mutating_policies
from backscan.convert.rules.validation import validating_policies
from backscan.convert.source import Source
from backscan.engine.classic.actions import ACTIONS, has_action
from backscan.engine.classic.autogen import rules_of
from backscan.engine.classic.matching import blocks_of
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.roles import CLASSIC_GROUP, DocumentKey, Role, key_of, references

_CONVERTERS: dict[str, Callable[[Source], list[Draft]]] = {
    "mutate": mutating_policies,
    "generate": generating_policies,
    "verifyImages": image_policies,
    "cleanup": deleting_policies,
}


class Remark(NamedTuple):
    """Why something was declined, or what to know about something that was not."""

    document: DocumentKey
    rule: str
    text: str
    path: str = ""

    def __str__(self) -> str:
        rule = f"rule {self.rule}" if self.rule else ""
        return ": ".join(filter(None, (str(self.document), rule, self.path, self.text)))


@dataclass
class Conversion:
    # What each classic policy or exception has become.
    documents: dict[DocumentKey, list[Json]] = field(default_factory=dict)
    declined: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    rules: int = 0
    # Rules that convert, in policies that do not whole.
    withheld: int = 0


class _Made(NamedTuple):
    policy: Json
    # Each classic exception to it, with the new one's spec.
    exceptions: list[tuple[DocumentKey, Json]]


def convert(
    given: PolicySet, known: KnownKinds, *, partial: bool = False, without: Collection[str] = ()
) -> Conversion:
    """Unless `partial`, a policy is left out if `without` names it or a part is declined."""
    conversion, made = Conversion(), list[_Made]()
    classic = [key for key in given.keys(*Role) if key.group == CLASSIC_GROUP]
    exceptions = [given.documents[key].body for key in classic if key.role is Role.EXCEPTION]
    taken = {(key.namespace, key.name) for key in given.policies if key.group != CLASSIC_GROUP}
    for key in (each for each in classic if each.role is Role.POLICY):
        named = [each for each in exceptions if ("", key.qualified_name) in references(each)]
        sources = list(_sources(given.documents[key].body, known))
        done, declined = [], []
        for source in sources:
            try:
                parts = _converted(source, named, taken, is_alone=len(sources) == 1)
                done.append((source, parts))
            except DeclinedError as error:
                declined.append(Remark(key, source.name, error.reason, error.path))
        conversion.declined += declined
        if not partial and (declined or key.qualified_name in without):
            conversion.withheld += len(done)
            continue
        for source, parts in done:
            made += parts
            conversion.rules += 1
            conversion.documents.setdefault(key, []).extend(each.policy for each in parts)
            conversion.notes += (Remark(key, source.name, each) for each in source.notes)
    for key, name in given.dangling:
        if key in classic:
            problem = f"it names the policy {name}, which was not given; convert them together"
            conversion.declined.append(Remark(key, "", problem, "spec.exceptions"))
    for document in exceptions:
        if converted := _exception_documents(document, made):
            conversion.documents[key_of(document)] = converted
    return conversion


def _sources(policy: Json, known: KnownKinds) -> Iterator[Source]:
    if policy["kind"].endswith("CleanupPolicy"):
        yield Source(policy, Field(policy)["spec"], known)
        return
    rules = rules_of(policy)
    for rule in (each for each in rules if not each.generated):
        copies = {
            copy.name: _controllers(copy.field)
            for copy in rules
            if copy.generated and copy.field.path == rule.field.path
        }
        yield Source(policy, rule.field, known, copies)


def _controllers(copy: Field) -> list[str]:
    kinds = (
        kind for each in blocks_of(copy["match"]) for kind in each["resources"]["kinds"].texts()
    )
    return list(dict.fromkeys(kinds))


def _converted(
    source: Source, exceptions: list[Json], taken: set[tuple[str, str]], *, is_alone: bool
) -> list[_Made]:
    if source.spec["applyRules"].text() == "One" and not is_alone:
        problem = "CEL policies cannot stop one another; give the rules matches that do not overlap"
        raise DeclinedError(problem, source.spec["applyRules"])
    exemptions, made = exemptions_of(source, exceptions), []
    with at(source.rule):
        for draft in _drafts(source, exemptions):
            name = _free_name(source, "" if is_alone else source.name, draft.suffix, taken)
            specs = [(each.compiled.key, _exception_spec(each, draft)) for each in exemptions]
            made.append(
                _Made(policy_document(draft, name), [(k, s) for k, s in specs if s is not None])
            )
    return made


def _drafts(source: Source, exemptions: list[Exemption]) -> Iterator[Draft]:
    actions = [each for each in ACTIONS if has_action(source.rule, each)] or ["cleanup"]
    for action in actions:
        if action == "validate":
            yield from validating_policies(source, [w for e in exemptions for w in e.waivers()])
        else:
            yield from _CONVERTERS[action](source)


def _free_name(source: Source, rule: str, suffix: str, taken: set[tuple[str, str]]) -> str:
    policy, namespace = source.key.name, source.key.namespace
    parts = ("" if rule.startswith(policy) else policy, rule, suffix)
    name, number = name_of(*parts), 1
    while (namespace, name) in taken:
        number += 1
        name = name_of(*parts, str(number))
    taken.add((namespace, name))
    return name


def _exception_spec(exemption: Exemption, draft: Draft) -> Json | None:
    try:
        return exemption.spec(draft.request)
    except DeclinedError as error:
        error.path = f"{exemption.compiled.key}: {error.path or 'spec'}"
        raise


def _exception_documents(original: Json, made: list[_Made]) -> list[Json]:
    """Policies share an exception where its conditions come out the same for them."""
    key, groups = key_of(original), dict[str, Json]()
    for policy, specs in made:
        ref = {"kind": policy["kind"], "name": policy["metadata"]["name"]}
        for spec in (spec for exception, spec in specs if exception == key):
            groups.setdefault(str(spec), {"policyRefs": []} | spec)["policyRefs"].append(ref)
    return [
        {
            "apiVersion": API_VERSION,
            "kind": "PolicyException",
            "metadata": exception_metadata(
                original,
                name_of(key.name, spec["policyRefs"][0]["name"]) if len(groups) > 1 else key.name,
            ),
            "spec": spec,
        }
        for spec in groups.values()
    ]
