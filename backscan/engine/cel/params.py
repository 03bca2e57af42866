"""Parameter objects, as `paramKind` and `paramRef` name them."""

from backscan.cluster.catalog import ResourceType
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import Json, labels_of
from backscan.policies.compiled import Subject
from backscan.values.selectors import compile_selector


class ParamRef:
    """Which objects of the parameter kind are meant."""

    def __init__(self, field: Field, *, default_action: str = "Allow") -> None:
        self.name = field["name"].text()
        self.namespace = field["namespace"].text()
        self.selector = compile_selector(field["selector"])
        action = field["parameterNotFoundAction"].choice("Allow", "Deny", default=default_action)
        self.required = action == "Deny"
        if bool(self.name) == field["selector"].present:
            raise field.error("needs either a name or a selector", "give exactly one of them")


class Params:
    """Finds the parameters for an object.

    A classic rule must find a parameter that it names, whatever `parameterNotFoundAction` says;
    that is `name_must_exist`.
    """

    def __init__(
        self,
        kind: Field,
        ref: ParamRef,
        *,
        policy_namespace: str = "",
        name_must_exist: bool = False,
    ) -> None:
        self._api_version = kind["apiVersion"].required().text()
        self._kind = kind["kind"].required().text()
        self._ref = ref
        self._policy_namespace = policy_namespace
        self._name_must_exist = name_must_exist

    def find(self, subject: Subject) -> list[Json]:
        """Raises EvaluationError. An empty list means that there is nothing to check."""
        ref, lookups = self._ref, subject.lookups
        served = lookups.catalog().for_kind(self._api_version, self._kind)
        if served is None:
            problem = f"the cluster has no {self._kind} in {self._api_version}"
            remedy = "; give its CustomResourceDefinition with the files"
            raise EvaluationError(problem if lookups.catalog().is_live else problem + remedy)
        namespace = self._namespace(served, subject)
        if ref.name:
            named = lookups.get(
                served, namespace, ref.name, policy_namespace=self._policy_namespace
            )
            return [named] if named else self._none_found(str(served))
        return [
            each
            for each in lookups.objects(served, namespace, policy_namespace=self._policy_namespace)
            if ref.selector(labels_of(each))
        ] or self._none_found(str(served))

    def _none_found(self, plural: str) -> list[Json]:
        if self._ref.name and (self._ref.required or self._name_must_exist):
            raise EvaluationError(f'{plural} "{self._ref.name}" not found')
        if self._ref.required:
            raise EvaluationError("no params found")
        return []

    def _namespace(self, served: ResourceType, subject: Subject) -> str:
        if not served.namespaced:
            if self._ref.namespace:
                raise EvaluationError(f"paramRef has a namespace, but a {self._kind} has none")
            return ""
        if namespace := self._ref.namespace or subject.ref.namespace:
            return namespace
        raise EvaluationError("paramRef needs a namespace, because this object has none")
