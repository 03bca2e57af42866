"""A `verifyImages` rule as ImageValidatingPolicies, one for each entry."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.syntax import (
    Cel,
    all_of,
    for_all,
    function,
    literal,
    negated,
    or_else,
    relation,
)
from backscan.convert.expressions.texts import fits_any
from backscan.convert.request import Request
from backscan.convert.rules.actions import with_actions
from backscan.convert.rules.attestors import Attestors, only
from backscan.convert.rules.drafts import Draft, begun, for_operations
from backscan.convert.source import Source
from backscan.engine.pod_templates import TEMPLATE_PATHS
from backscan.fields import Field
from backscan.objects import Json

_ENTRY_FIELDS = (
    *("imageReferences", "skipImageReferences", "attestors", "attestations", "type", "useCache"),
    *("mutateDigest", "verifyDigest", "required", "failureAction", "repository"),
    "imageRegistryCredentials",
)
# A CEL policy sees an image as it is written, and a classic one with its defaults filled in.
_NAMES_REGISTRY = re.compile(r"(?!(?:index\.)?docker\.io)[^/*?]*[.:][^/*?]*[/*]")
_SPELT_ALIKE = re.compile(rf"{_NAMES_REGISTRY.pattern}[^:@*?]*\*")
# An object whose images Kyverno does not find is an error, never a pass.
_ALL_IMAGES = Cel(
    "images.containers + images.?initContainers.orValue([])"
    " + images.?ephemeralContainers.orValue([])"
)


class _Check(NamedTuple):
    function: str
    attestation: tuple[Cel, ...]
    # Each set's attestors, with how many of them must verify.
    sets: list[tuple[Cel, int]]
    demand: str


def image_policies(source: Source) -> list[Draft]:
    is_for_pods = all(each.pattern.kind in ("Pod", *TEMPLATE_PATHS) for each in source.kinds)
    if source.rule["imageExtractors"].value or not is_for_pods:
        raise DeclinedError("only the images of Pods and their controllers are converted")
    entries, drafts = source.rule["verifyImages"].elements(), []
    operations = [each for each in source.operations(("CREATE", "UPDATE")) if each != "DELETE"]
    for number, entry in enumerate(entries, 1):
        draft = for_operations(source, operations or ["CREATE"], partial(_draft, entry))
        for each in with_actions(draft, entry):
            suffix = "-".join(filter(None, (str(number) if entries[1:] else "", each.suffix)))
            drafts.append(replace(each, suffix=suffix))
    return drafts


def _draft(entry: Field, request: Request) -> Draft:
    if "{{" in str(only(entry, *_ENTRY_FIELDS)["attestors"].value) + str(
        entry["imageReferences"].value
    ):
        raise DeclinedError("variables in attestors and image references are not converted", entry)
    if entry["type"].text() == "SigstoreBundle":
        raise DeclinedError("an ImageValidatingPolicy cannot insist on bundles", entry["type"])
    draft, _, applies = begun(request)
    attestors = Attestors(entry)
    signed = [attestors.needs(each) for each in entry["attestors"].elements()]
    checks = [_Check("verifyImageSignatures", (), signed, "must be signed")] if signed else []
    attestations: list[Json] = []
    for each in entry["attestations"].elements():
        wanted = only(each, "type", "predicateType", "attestors", "name")["predicateType"].text()
        wanted, name = wanted or each["type"].text(), f"attestation{len(attestations) + 1}"
        attestations.append(
            {"name": name, "referrer" if attestors.is_notary else "intoto": {"type": wanted}}
        )
        sets = [attestors.needs(listed) for listed in each["attestors"].elements()] or signed
        if not sets:
            raise DeclinedError("it has no attestors", each)
        reference = (Cel(f"attestations.{name}"),)
        demand = f"must have a signed {wanted}"
        checks.append(_Check("verifyAttestationSignatures", reference, sets, demand))
    if not checks:
        raise DeclinedError("it has neither attestors nor attestations", entry)
    images = request.variables.named("allImages", _ALL_IMAGES)

    def verified(check: _Check, image: Cel) -> Cel:
        name, more, sets, _ = check
        counts = (relation(function(name, image, *more, who), ">=", literal(n)) for who, n in sets)
        return all_of(*counts)

    validations = [
        {
            "expression": or_else(
                negated(applies), for_all(images, "reference", partial(verified, check))
            ).text,
            "message": f"Every image {check.demand}.",
        }
        for check in checks
    ]
    switches = ("mutateDigest", "verifyDigest", "required")
    parts = {
        "matchImageReferences": _selection(entry),
        "credentials": entry["imageRegistryCredentials"].value,
        "validationConfigurations": {name: entry[name].flag(True) for name in switches},
        "attestors": attestors.listed,
        "attestations": attestations,
        "validations": validations,
    }
    draft.kind, draft.body = "ImageValidatingPolicy", {k: v for k, v in parts.items() if v}
    return draft


def _selection(entry: Field) -> list[Json]:
    """A skipped image must not be selected, or `required` would fail it."""
    globs, skipped = list(_globs(entry["imageReferences"])), _skipped(entry)
    if not skipped:
        return [{"glob": each} for each in globs]
    selects = all_of(fits_any(Cel("ref"), globs), negated(fits_any(Cel("ref"), skipped)))
    return [{"expression": selects.text}]


def _globs(field: Field) -> Iterator[str]:
    for each in field.elements():
        text = each.text()
        if text != "*" and not (_NAMES_REGISTRY.match(text) and set(text).isdisjoint("[]{}")):
            problem = "a CEL policy sees images without their default registry"
            raise DeclinedError(f"{problem}; begin with a registry other than Docker Hub", each)
        yield text
        if text.endswith((":*", ":latest")):
            yield text.rpartition(":")[0]


def _skipped(entry: Field) -> list[str]:
    for each in entry["skipImageReferences"].elements():
        if not _SPELT_ALIKE.fullmatch(each.text()):
            raise DeclinedError("only a prefix that names a registry, then *, is converted", each)
    return entry["skipImageReferences"].texts()
