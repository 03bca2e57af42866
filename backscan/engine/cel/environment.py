"""What a policy's expressions can name, bound when they first use it."""

from collections.abc import Mapping
from typing import Any

from backscan.engine.cel.shared_variables import shared_if_possible
from backscan.engine.pod_templates import pod_spec_of
from backscan.errors import EvaluationError, UnsupportedError
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.languages.cel.library import registries
from backscan.languages.cel.library.lookups import lookup_bindings
from backscan.languages.cel.program import LazyFields, Program, TooCostlyError, compile_expression
from backscan.objects import Json, ref_of
from backscan.policies.admission import AdmissionRequest, current_operation, current_request
from backscan.policies.compiled import Caution, Subject
from backscan.policies.triggering import trigger_operation

_NAMES = ("object", "oldObject", "request", "namespaceObject", "variables")
_NO_ALLOWANCES: Json = {"allowedImages": [], "allowedValues": []}


class UndecidedError(EvaluationError):
    """The fault lies with the policy or the cluster, and says nothing about the object."""


class Expression:
    """One compiled field of a policy."""

    __slots__ = ("_quoted", "evaluate", "program")

    def __init__(self, program: Program, *, quoted: bool) -> None:
        self.program = program
        self.evaluate = program.evaluate
        self._quoted = quoted

    def holds(self, scope: "CelVariables") -> bool:
        try:
            value = self.evaluate(scope)
            if value is True or value is False:
                return value
            raise EvaluationError("the expression must evaluate to a bool")
        except EvaluationError as error:
            if not self._quoted:
                raise
            undecided = self.is_undecided(error)
            problem = f"expression '{self.program.text}' resulted in error: {error}"
            raise (UndecidedError if undecided else EvaluationError)(problem) from None

    def is_undecided(self, error: EvaluationError) -> bool:
        """Whether the fault is the policy's, the cluster's or backscan's, and not the object's."""
        undecided = UndecidedError, UnsupportedError, TooCostlyError
        return bool(self.program.cautions) or isinstance(error, undecided)


class _Supplied(Program):
    """A suite's value for a variable."""

    __slots__ = ("_value",)

    def __init__(self, value: Any) -> None:
        self._value = value

    def evaluate(self, bindings: Mapping[str, Any]) -> Any:
        return self._value


class CelVariables(dict[str, Any]):
    """The bindings of one evaluation. Assign a name, such as `params`, to set or override it."""

    __slots__ = ("environment", "subject")
    environment: "Environment"
    subject: Subject

    def __missing__(self, name: str) -> Any:
        value = self[name] = self.environment.bind(name, self)
        return value


class Environment:
    """Compiles the expressions of one policy or rule, and gathers their cautions.

    The dialect also settles where Kyverno's CEL policies and Kubernetes' bind names differently.
    """

    def __init__(
        self,
        dialect: Dialect,
        variables: Field | None = None,
        *,
        policy_namespace: str = "",
        more_names: tuple[str, ...] = (),
    ) -> None:
        self.cautions: list[Caution] = []
        self._dialect = dialect
        self._is_in_suite = current_request() is not None
        self._is_deletion = current_operation() == "DELETE"
        self._policy_namespace = policy_namespace
        self._native = dialect is Dialect.KUBERNETES
        self._names = (*_NAMES, *more_names, "params" if self._native else "exceptions")
        self._variables = {
            each["name"].required().text(): shared_if_possible(
                self.compile(each["expression"]).program
            )
            for each in (variables.elements() if variables else ())
        }

    def compile(self, field: Field) -> Expression:
        program = field.compiled(
            lambda text: compile_expression(text, dialect=self._dialect, variables=self._names)
        )
        self.cautions += (Caution(field.path, message) for message in program.cautions)
        return Expression(program, quoted=self._native)

    def scope(self, subject: Subject) -> CelVariables:
        scope = CelVariables(object=subject.resource)
        scope.environment = self
        scope.subject = subject
        if self._is_deletion and _is_deleted(subject):
            scope["object"] = None
        return scope

    def bind(self, name: str, scope: CelVariables) -> Any:
        """Raises KeyError for a name that means nothing here."""
        subject = scope.subject
        match name:
            case "variables" if self._is_in_suite:
                given = (current_request() or AdmissionRequest()).cel_variables
                constants = {name: _Supplied(value) for name, value in given.items()}
                return LazyFields(self._variables | constants, scope)
            case "variables":
                return LazyFields(self._variables, scope)
            case "request":
                return request_of(subject, with_object=not self._native)
            case "namespaceObject":
                return self._namespace(subject)
            case "oldObject":
                return old_object() if self._native or current_request() else {}
            case "params" if self._native:
                return None
            case "exceptions" if not self._native:
                return _NO_ALLOWANCES
            case registries.READER:
                return self._image_reader(subject)
            case _ if not self._native:
                return lookup_bindings(subject.lookups, self._policy_namespace)[name]
        raise KeyError(name)

    def _image_reader(self, subject: Subject) -> registries.ImageReader:
        from backscan.lookups.images import Credentials, ImageLookups

        images = ImageLookups(
            subject.lookups,
            Credentials(),
            policy_namespace=self._policy_namespace,
            namespace=subject.ref.namespace,
            pod_spec=pod_spec_of(subject.resource),
        )
        return registries.ImageReader(images)

    def _namespace(self, subject: Subject) -> Json | None:
        name = subject.ref.namespace
        try:
            found = subject.lookups.namespace(name) if name else None
        except EvaluationError as error:
            raise UndecidedError(str(error)) from None
        if found is None and name and self._native:
            return {"metadata": {"name": name}, "spec": {}, "status": {}}
        return found


def old_object() -> Json | None:
    request = current_request()
    return request.old_object if request else None


def _is_deleted(subject: Subject) -> bool:
    """False for the targets of a rule that the deletion sets off."""
    old = old_object()
    return current_operation() == "DELETE" and old is not None and ref_of(old) == subject.ref


def request_of(subject: Subject, *, with_object: bool = True) -> Json:
    """The admission request that would create the object, made by nobody, or else a suite's."""
    served = subject.type
    kind = {"group": served.group, "version": served.version, "kind": served.kind}
    resource = {"group": served.group, "version": served.version, "resource": served.plural}
    request = {
        "uid": "",
        "kind": kind,
        "resource": resource,
        "requestKind": kind,
        "requestResource": resource,
        "name": subject.ref.name,
        **({"namespace": subject.ref.namespace} if subject.ref.namespace else {}),
        "operation": trigger_operation() or "CREATE",
        "userInfo": {},
        "object": subject.resource if with_object else None,
        "oldObject": None,
        "dryRun": False,
        "options": None,
    }
    if admission := current_request():
        request |= admission.fields
        if with_object:
            request["object"] = None if _is_deleted(subject) else subject.resource
            request["oldObject"] = admission.old_object
    return request
