"""Kubernetes' MatchResources: `matchConstraints`, a binding's `matchResources` and the like."""

from collections.abc import Callable, Mapping
from itertools import product

from backscan.cluster.catalog import ResourceType
from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.objects import NAME_LABEL, labels_of
from backscan.policies.admission import current_operation, current_request
from backscan.policies.compiled import KindSelector, Subject
from backscan.values.selectors import Selector, compile_selector
from backscan.values.wildcards import has_wildcard

# Raises EvaluationError for a selector that is invalid, or whose labels cannot be read.
Filter = Callable[[Subject], bool]

_OPERATIONS = ("CREATE", "UPDATE", "DELETE", "CONNECT", "*")


class ResourceRule:
    """One entry of `resourceRules` or `excludeResourceRules`."""

    def __init__(self, field: Field, operation: str | None) -> None:
        self.groups = field["apiGroups"].texts()
        self.versions = field["apiVersions"].texts()
        self.names = frozenset(field["resourceNames"].texts())
        self._scope = field["scope"].choice("Cluster", "Namespaced", "*", default="*")
        subresource = ""
        if operation == "CREATE" and (request := current_request()):
            operation, subresource = request.operation, request.subresource
        elif operation == "CREATE":
            operation = current_operation()
        applies = operation is None or not {operation, "*"}.isdisjoint(field["operations"].texts())
        # Kyverno admits any word, but a misspelt operation must not be why a rule is idle.
        for each in () if applies else field["operations"].elements():
            each.choice(*_OPERATIONS)
        # As in Kubernetes, `pods/*` means pods themselves as well as their subresources.
        parts = (resource.partition("/") for resource in field["resources"].texts())
        self.plurals = [plural for plural, _, sub in parts if applies and sub in (subresource, "*")]

    def covers(self, resource_type: ResourceType) -> bool:
        return (
            _listed(resource_type.group, self.groups)
            and _listed(resource_type.version, self.versions)
            and _listed(resource_type.plural, self.plurals)
            and self._scope in ("*", "Namespaced" if resource_type.namespaced else "Cluster")
        )


class Constraints:
    """Selects objects. An absent field selects all of them, as does one without resource rules.

    With `operation=None`, `operations` is not consulted. In a suite, its request stands for CREATE.
    """

    def __init__(
        self, field: Field, *, policy_namespace: str = "", operation: str | None = "CREATE"
    ) -> None:
        self._policy_namespace = policy_namespace
        self._rules = [ResourceRule(each, operation) for each in field["resourceRules"].elements()]
        self._exclusions = [
            ResourceRule(each, operation) for each in field["excludeResourceRules"].elements()
        ]
        self._object_selector = _selector(field["objectSelector"])
        self._namespace_selector = _selector(field["namespaceSelector"])

    def covers(self, resource_type: ResourceType) -> bool:
        """Whether any object of this type can be selected."""
        if self._policy_namespace and not resource_type.namespaced:
            return False
        if any(rule.covers(resource_type) and not rule.names for rule in self._exclusions):
            return False
        return not self._rules or any(rule.covers(resource_type) for rule in self._rules)

    def kinds(self, *, generated: bool = False) -> tuple[KindSelector, ...]:
        named = dict.fromkeys(
            each
            for rule in self._rules
            for each in product(rule.groups, rule.versions, rule.plurals)
        )
        if not self._rules:
            return (KindSelector("*", self.covers, generated),)
        # A rule's lists multiply out to combinations that nobody meant, such as apps/v1/pods,
        # so a plural counts as served if any of its combinations is.
        texts: dict[str, list[str]] = {}
        for group, version, plural in named:
            texts.setdefault(plural, []).append("/".join(filter(None, (group, version, plural))))
        return tuple(
            KindSelector(" or ".join(forms), self._covering(plural), generated)
            for plural, forms in texts.items()
        )

    def filter_for(self, resource_type: ResourceType) -> Filter | None:
        """What is left to test on each object of a covered type; None if nothing is."""
        tests = [*self._name_tests(resource_type), *self._label_tests(resource_type)]
        if len(tests) < 2:
            return tests[0] if tests else None
        return lambda subject: all(test(subject) for test in tests)

    def selects(self, subject: Subject) -> bool:
        """`covers` and `filter_for` in one, for callers that meet types in no order."""
        if not self.covers(subject.type):
            return False
        test = self.filter_for(subject.type)
        return test is None or test(subject)

    def _covering(self, plural: str) -> Callable[[ResourceType], bool]:
        return lambda each: plural in ("*", each.plural) and self.covers(each)

    def _name_tests(self, resource_type: ResourceType) -> list[Filter]:
        tests: list[Filter] = []
        if policy_namespace := self._policy_namespace:
            tests.append(lambda subject: subject.ref.namespace == policy_namespace)
        included = [rule.names for rule in self._rules if rule.covers(resource_type)]
        if included and all(included):
            wanted = frozenset().union(*included)
            tests.append(lambda subject: subject.ref.name in wanted)
        excluded = [rule.names for rule in self._exclusions if rule.covers(resource_type)]
        if unwanted := frozenset().union(*excluded):
            tests.append(lambda subject: subject.ref.name not in unwanted)
        return tests

    def _label_tests(self, resource_type: ResourceType) -> list[Filter]:
        tests: list[Filter] = []
        if of_object := self._object_selector:
            tests.append(lambda subject: of_object(labels_of(subject.resource)))
        if of_namespace := self._namespace_selector:
            if resource_type.namespaced:
                tests.append(
                    lambda subject: of_namespace(
                        subject.lookups.namespace_labels(subject.ref.namespace)
                    )
                )
            elif (resource_type.group, resource_type.kind) == ("", "Namespace"):
                tests.append(lambda subject: of_namespace(_own_namespace_labels(subject)))
        return tests


def _listed(value: str, allowed: list[str]) -> bool:
    return value in allowed or "*" in allowed


def _selector(field: Field) -> Selector | None:
    selector = compile_selector(field)
    labels = field["matchLabels"].mapping()
    values = [v for each in field["matchExpressions"].elements() for v in each["values"].texts()]
    if wild := next(filter(has_wildcard, map(str, [*labels, *labels.values(), *values])), None):

        def undecided(_: Mapping[str, str]) -> bool:
            raise EvaluationError(f"{field.path} cannot have a wildcard, as in {wild!r}")

        return undecided
    return selector if any(field.mapping().values()) else None


def _own_namespace_labels(subject: Subject) -> Mapping[str, str]:
    return {NAME_LABEL: subject.ref.name, **labels_of(subject.resource)}
