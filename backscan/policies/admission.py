"""The admission request that a test suite stands in for. A scan or a plan has none.

A policy is compiled under a request, for its operation, subresource, mode and user, and then runs
under any request that agrees in those. So rules that were compiled for a scan pay nothing for it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from backscan.objects import Json
from backscan.policies.triggering import trigger_operation

OPERATIONS = ("CREATE", "UPDATE", "DELETE", "CONNECT")


class User(NamedTuple):
    # As `request.userInfo` has it.
    info: Json
    roles: list[str]
    cluster_roles: list[str]


class RuleValues(NamedTuple):
    variables: Json
    # The variables for each position in a loop's list. The last stands for any further ones.
    by_element: list[Json]


@dataclass(frozen=True, slots=True)
class AdmissionRequest:
    operation: str = "CREATE"
    subresource: str = ""
    # A CEL policy's `evaluation.mode`.
    mode: str = "Kubernetes"
    user: User | None = None
    # What `request` has besides its objects.
    fields: Json = field(default_factory=dict)
    old_object: Json | None = None
    # Classic variables. They replace the look-ups of the same names.
    variables: Json = field(default_factory=dict)
    rule_values: Mapping[str, RuleValues] = field(default_factory=dict)
    # Values that stand in for the CEL `variables` of those names.
    cel_variables: Json = field(default_factory=dict)
    # Sources of context, such as `apiCall`, that nothing answers. Their entries stay undefined.
    idle_sources: frozenset[str] = frozenset()
    # Gathers the names of such entries, as rules ask for them.
    undefined: set[str] = field(default_factory=set)


_CURRENT: ContextVar[AdmissionRequest | None] = ContextVar("admission request", default=None)
current_request = _CURRENT.get


@contextmanager
def admitting(request: AdmissionRequest) -> Iterator[None]:
    token = _CURRENT.set(request)
    try:
        yield
    finally:
        _CURRENT.reset(token)


def current_operation() -> str:
    request = current_request()
    return request.operation if request else trigger_operation() or "CREATE"


def overlaid(base: Any, given: Any) -> Any:
    """Mappings are merged at every depth, and anything else is replaced."""
    if not (isinstance(base, dict) and isinstance(given, dict)):
        return given
    return base | {key: overlaid(base.get(key), value) for key, value in given.items()}
