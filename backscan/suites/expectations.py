"""One entry of a suite's `results`."""

from typing import NamedTuple

from backscan.fields import Field
from backscan.files.documents import Document
from backscan.objects import Ref, qualified_name
from backscan.policies.admission import OPERATIONS
from backscan.results import Outcome
from backscan.suites.folder import Folder

_POLICY_KINDS = (
    *("ValidatingPolicy", "MutatingPolicy", "GeneratingPolicy", "DeletingPolicy"),
    *("ImageValidatingPolicy", "ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"),
)
_FIELDS = (
    *("policy", "rule", "result", "kind", "resources", "resourceSpecs", "operation"),
    *("patchedResources", "generatedResource", "generatedResources", "cloneSourceResource"),
    *(f"is{kind}" for kind in _POLICY_KINDS),
    # A resource that is missing always fails here.
    "failOnMissingResources",
    # The names that older suites use.
    *("status", "resource", "namespace", "patchedResource"),
)


class Selection(NamedTuple):
    """The objects that an expectation is about. An empty part is any."""

    name: str = ""
    namespace: str = ""
    kind: str = ""
    group: str = ""
    version: str = ""

    def names(self, ref: Ref) -> bool:
        # The Kyverno CLI puts even a cluster-scoped object in a namespace, so suites name one.
        return (
            self.name in ("", ref.name)
            and (not ref.namespace or self.namespace in ("", ref.namespace))
            and self.group in ("", ref.group)
            and self.version in ("", ref.api_version.rpartition("/")[2])
        )

    def __str__(self) -> str:
        return f"{self.kind} {qualified_name(self.namespace, self.name or '*')}".strip()


class Expectation(NamedTuple):
    policy: str
    # The kind that an `is…Policy` flag names, if one does.
    policy_kind: str
    rule: str
    outcome: Outcome
    selections: list[Selection]
    operation: str
    # None where the suite says nothing of them.
    patched: list[Document] | None
    generated: list[Document] | None
    clone_sources: list[Document]


def expectation_of(field: Field, folder: Folder) -> Expectation:
    """Raises InputError."""

    def documents(*names: Field) -> list[Document] | None:
        given = [each for each in names if each.text()]
        return folder.documents(given) if given else None

    field.only(*_FIELDS)
    result = field[
        "status" if field["status"].present and not field["result"].present else "result"
    ]
    return Expectation(
        policy=field["policy"].required().text(),
        policy_kind=next((kind for kind in _POLICY_KINDS if field[f"is{kind}"].flag()), ""),
        rule=field["rule"].text(),
        outcome=Outcome(result.required().choice(*Outcome)),
        selections=_selections(field),
        operation=field["operation"].choice(*OPERATIONS),
        patched=documents(field["patchedResources"], field["patchedResource"]),
        generated=documents(field["generatedResource"], *field["generatedResources"].elements()),
        clone_sources=documents(field["cloneSourceResource"]) or [],
    )


def _selections(field: Field) -> list[Selection]:
    kind, selections = field["kind"].text().rpartition("/")[2], []
    older = [field["resource"]] if field["resource"].present else []
    for each in field["resources"].elements() + older:
        namespace, _, name = each.required().text().rpartition("/")
        selections.append(Selection(name, namespace or field["namespace"].text(), kind))
    for spec in field["resourceSpecs"].elements():
        spec.only(*Selection._fields, "subresource")
        selection = Selection(*(spec[name].text() for name in Selection._fields))
        selections.append(selection._replace(kind=selection.kind or kind))
    return list(dict.fromkeys(selections)) or [Selection(kind=kind)]
