"""Bindings of Kubernetes' own admission policies, validating or mutating."""

from collections.abc import Sequence

from backscan.engine.cel.constraints import Constraints
from backscan.engine.cel.params import ParamRef, Params
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.compiled import Subject

_NO_PARAMS = (None,)


class Binding:
    """Narrows a policy to some objects and gives it parameters."""

    def __init__(self, document: Json, param_kind: Field) -> None:
        spec = Field(document)["spec"]
        self.name = Field(document)["metadata"]["name"].text()
        self.constraints = Constraints(spec["matchResources"])
        ref = (
            ParamRef(spec["paramRef"], default_action="Deny") if spec["paramRef"].present else None
        )
        self._params = Params(param_kind, ref) if ref and param_kind.present else None

    def params(self, subject: Subject) -> Sequence[Json | None]:
        """Each value of `params` to evaluate the policy with. Raises EvaluationError."""
        return self._params.find(subject) if self._params else _NO_PARAMS


def compile_bindings(spec: Field, documents: Sequence[Json]) -> list[Binding]:
    """A policy that has no binding gets a nameless one, so that it applies as it is written."""
    return [Binding(each, spec["paramKind"]) for each in documents or [{}]]


def check_binding(document: Json) -> None:
    Field(document)["spec"]["policyName"].required()
    Binding(document, Field(None))
