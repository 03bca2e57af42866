"""The names that a rule's expressions can read. A scope is the root of every query."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from backscan.engine.classic.admission import supplied_variables
from backscan.engine.classic.images import images_of
from backscan.engine.classic.quantity_fields import with_quoted_quantities
from backscan.engine.pod_templates import as_pod
from backscan.lookups.lookups import Lookups
from backscan.objects import Json
from backscan.policies.admission import current_request
from backscan.policies.compiled import Subject
from backscan.policies.triggering import CREATE, trigger_operation

if TYPE_CHECKING:
    from backscan.languages.jmespath.query import Query

# The field of `request` that has a controller seen as its Pod, for the rules of autogen.
POD_FIELD = "templatePod"


class Scope(dict[str, Any]):
    """Its own names, then its parent's. Never changed once made: `bind` and `defer` make more."""

    __slots__ = ("deferred", "lists", "lookups", "parent")
    parent: "Scope | None"
    lookups: Lookups
    # The names whose values are loaded on first use, here or in a parent.
    deferred: frozenset[str]
    # Only a scope without a parent has these: what each loop's expression gave.
    lists: dict[str, list[Any]]

    def __missing__(self, name: str) -> Any:
        if self.parent is not None:
            return self.parent[name]
        if name == "images" and (images := images_of(self["request"]["object"])):
            return self.setdefault(name, images)
        raise KeyError(name)

    def bind(self, values: Json) -> "Scope":
        child = Scope(values)
        child.parent, child.lookups, child.deferred = self, self.lookups, self.deferred
        return child

    def defer(self, name: str, load: Callable[["Scope"], Any]) -> "Scope":
        """`load` is given this scope, so it sees only the names that came before."""
        child = _Deferred()
        child.parent, child.lookups, child.deferred = self, self.lookups, self.deferred | {name}
        child.name, child.load = name, load
        return child

    def find(self, name: str) -> Any:
        """The value, or None if nothing has that name."""
        with suppress(KeyError):
            return self[name]
        return None

    def search(self, query: "Query") -> Any:
        # A broken entry fails every query that names it, even on a branch that is not taken.
        if self.deferred:
            for name in sorted(self.deferred.intersection(query.roots)):
                self.find(name)
        return query.search(self)


class _Deferred(Scope):
    __slots__ = ("load", "name")
    name: str
    load: Callable[[Scope], Any]

    def __missing__(self, name: str) -> Any:
        if name == self.name and self.parent is not None:
            return self.setdefault(name, self.load(self.parent))
        return super().__missing__(name)


_NOTHING_DEFERRED: frozenset[str] = frozenset()


def request_scope(resource: Json, namespace: str, lookups: Lookups, rule: str = "") -> Scope:
    """`request` and `images`, for an object seen as a CREATE by nobody, except in a suite."""
    request = {
        "object": resource,
        "namespace": namespace,
        "operation": trigger_operation() or CREATE,
    }
    if pod := as_pod(resource):
        request[POD_FIELD] = pod
    scope = Scope(request=request)
    scope.parent, scope.lookups, scope.deferred = None, lookups, _NOTHING_DEFERRED
    scope.lists = {}
    if admission := current_request():
        scope.update(supplied_variables(admission, request, rule))
    return scope


def scope_of(subject: Subject) -> Scope:
    """The subject's request scope, shared by all policies."""
    scope: Scope | None = subject.derived.get(__name__)
    if scope is None:
        resource = with_quoted_quantities(subject.resource, subject.type.group)
        scope = request_scope(resource, subject.ref.namespace, subject.lookups)
        subject.derived[__name__] = scope
    return scope


def rule_scope_of(subject: Subject, rule: str) -> Scope:
    """In a suite, each rule can have values of its own."""
    resource = with_quoted_quantities(subject.resource, subject.type.group)
    return request_scope(resource, subject.ref.namespace, subject.lookups, rule)


def admission_scope_of(subject: Subject) -> Scope:
    """For a rule that was written for admission, where a request also says what it is about."""
    scope, resource_type = scope_of(subject), subject.type
    api = {"group": resource_type.group, "version": resource_type.version}
    kind, resource = api | {"kind": resource_type.kind}, api | {"resource": resource_type.plural}
    request = {
        "name": subject.ref.name,
        "kind": kind,
        "requestKind": kind,
        "resource": resource,
        "requestResource": resource,
        "oldObject": None,
        "dryRun": False,
    }
    return scope.bind({"request": scope["request"] | request})
