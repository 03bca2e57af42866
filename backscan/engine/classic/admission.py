"""What an admission request changes for a classic rule."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from backscan.engine.classic.kinds import KindPattern
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.admission import (
    AdmissionRequest,
    RuleValues,
    User,
    current_request,
    overlaid,
)
from backscan.values.wildcards import wildcard_match

if TYPE_CHECKING:
    from backscan.engine.classic.scope import Scope

# Names in a scope that no policy would choose: what was supplied, and what is for each element.
_SUPPLIED, _BY_ELEMENT = " supplied", " by element"
_NO_KIND = KindPattern("", "", "")
_NO_VALUES = RuleValues({}, [])


def supplied_variables(request: AdmissionRequest, built_in: Json, rule: str) -> Json:
    """The root scope's names. A rule's values serve its autogen copies too."""
    names = rule, rule.removeprefix("autogen-"), rule.removeprefix("autogen-cronjob-")
    values = next(filter(None, map(request.rule_values.get, names)), _NO_VALUES)
    supplied = overlaid(request.variables, values.variables)
    supplied = overlaid(supplied, next(iter(values.by_element), {}))
    described = request.fields | {"oldObject": request.old_object}
    user = request.user or User({}, [], [])
    described |= {"roles": user.roles, "clusterRoles": user.cluster_roles}
    namespace, name = _service_account(user)
    known = {
        "request": built_in | described,
        "serviceAccountName": name,
        "serviceAccountNamespace": namespace,
    }
    variables: Json = overlaid(known, supplied)
    return variables | {_SUPPLIED: supplied, _BY_ELEMENT: values.by_element}


def for_element(scope: "Scope", index: int) -> "Scope":
    if not (by_element := scope.find(_BY_ELEMENT)):
        return scope
    given = by_element[min(index, len(by_element) - 1)]
    supplied = overlaid(scope[_SUPPLIED], given)
    return scope.bind({name: supplied[name] for name in given} | {_SUPPLIED: supplied})


def unless_supplied(
    name: str, source: str, load: Callable[["Scope"], Any]
) -> Callable[["Scope"], Any]:
    """A look-up that gives way to the request's value of its name."""

    def supplied_or_loaded(scope: "Scope") -> Any:
        if name in (supplied := scope.find(_SUPPLIED) or {}):
            return supplied[name]
        if (request := current_request()) and source in request.idle_sources:
            request.undefined.add(name)
            raise KeyError(name)
        return load(scope)

    return supplied_or_loaded


def for_subresource(kind: KindPattern, subresource: str) -> KindPattern:
    """A pattern for the parent's type. As in Kyverno, `Pod` takes in its ephemeral containers."""
    is_implied = (kind.kind, kind.subresource, subresource) == ("Pod", "", "ephemeralcontainers")
    fits = is_implied or wildcard_match(kind.subresource, subresource)
    return kind._replace(subresource="") if fits else _NO_KIND


def selects_user(block: Field, user: User) -> bool:
    """Whether the user fits each of the `roles`, `clusterRoles` and `subjects` that a block has."""
    for name, held in (("roles", user.roles), ("clusterRoles", user.cluster_roles)):
        if (wanted := block[name].texts()) and set(wanted).isdisjoint(held):
            return False
    subjects = block["subjects"].elements()
    return not subjects or any(_is_subject(each, user) for each in subjects)


def _is_subject(subject: Field, user: User) -> bool:
    kind, name = subject["kind"].text(), subject["name"].text()
    if kind == "Group":
        return any(wildcard_match(name, group) for group in user.info.get("groups") or ())
    if kind == "ServiceAccount":
        name = f"system:serviceaccount:{subject['namespace'].text()}:{name}"
    username = user.info.get("username") or ""
    return kind in ("User", "ServiceAccount") and wildcard_match(name, username)


def _service_account(user: User) -> tuple[str, str]:
    match str(user.info.get("username")).split(":"):
        case ["system", "serviceaccount", namespace, name]:
            return namespace, name
    return "", ""
