"""The Values and UserInfo of a suite."""

import re
from functools import reduce
from typing import Any, NamedTuple

from backscan.cluster.catalog import ResourceType
from backscan.fields import Field
from backscan.files.documents import Document
from backscan.objects import Json
from backscan.policies.admission import RuleValues, User, overlaid
from backscan.suites.folder import HEAD_FIELDS

_STEP = re.compile(r'"([^"]*)"|([^.]+)')


class Subresource(NamedTuple):
    name: str
    parent: ResourceType


class Values:
    def __init__(self, field: Field) -> None:
        lists = ("policies", "namespaceSelector", "namespaces", "subresources")
        field.only(*HEAD_FIELDS, "globalValues", *lists)
        self._global = _nested(field["globalValues"].mapping())
        self._by_resource: dict[tuple[str, str], Json] = {}
        self._by_rule: dict[str, dict[str, RuleValues]] = {}
        for policy in field["policies"].elements():
            name = policy.only("name", "resources", "rules")["name"].required().text()
            for each in policy["resources"].elements():
                key = name, each.only("name", "values")["name"].text()
                given = _nested(each["values"].mapping())
                self._by_resource[key] = overlaid(self._by_resource.get(key), given)
            for each in policy["rules"].elements():
                self._by_rule.setdefault(name, {})[each["name"].text()] = _rule_values(each)
        self.namespaces = _namespaces(field)
        # By the apiVersion and kind of the objects that stand for them.
        self.subresources = dict(map(_subresource, field["subresources"].elements()))

    def variables(self, policy: str, resource: str) -> Json:
        variables: Json = overlaid(self._global, self._by_resource.get((policy, resource), {}))
        return variables

    def of_rules(self, policy: str) -> dict[str, RuleValues]:
        return self._by_rule.get(policy, {})


def user_of(field: Field) -> User:
    field.only(*HEAD_FIELDS, "userInfo", "roles", "clusterRoles", "synchronize", "dryRun")
    info = field["userInfo"].only("username", "uid", "groups", "extra")
    given = {
        "username": info["username"].text(),
        "uid": info["uid"].text(),
        "groups": info["groups"].texts(),
        "extra": info["extra"].mapping(),
    }
    stated = {name: value for name, value in given.items() if value}
    return User(stated, field["roles"].texts(), field["clusterRoles"].texts())


def _nested(dotted: Json) -> Json:
    """`a.b: 1` is `a: {b: 1}`. A step with dots of its own is quoted."""

    def branch(key: str, value: Any) -> Any:
        for quoted, plain in reversed(_STEP.findall(key) or [("", "")]):
            value = {quoted or plain: value}
        return value

    return reduce(overlaid, (branch(key, value) for key, value in dotted.items()), {})


def _rule_values(rule: Field) -> RuleValues:
    loops = rule.only("name", "values", "foreachValues")["foreachValues"]
    lists = {name: loops[name].required().elements() for name in loops.mapping()}
    by_element = [
        _nested({name: each[min(index, len(each) - 1)].value for name, each in lists.items()})
        for index in range(max(map(len, lists.values()), default=0))
    ]
    return RuleValues(_nested(rule["values"].mapping()), by_element)


def _namespaces(field: Field) -> list[Document]:
    found = {
        each["metadata"]["name"].required().text(): each.mapping()
        for each in field["namespaces"].elements()
    }
    for each in field["namespaceSelector"].elements():
        name = each.only("name", "labels")["name"].required().text()
        labelled = {"metadata": {"name": name, "labels": each["labels"].mapping()}}
        found[name] = overlaid(labelled, found.get(name, {}))
    return [Document(each | {"apiVersion": "v1", "kind": "Namespace"}) for each in found.values()]


def _subresource(field: Field) -> tuple[tuple[str, str], Subresource]:
    own, parent = (
        field.only("subresource", "parentResource")["subresource"],
        field["parentResource"],
    )
    name = own["name"].required().text().partition("/")[2]
    if not name:
        raise own["name"].error("must look like pods/exec")
    served = _type_of(own)
    return (served.api_version, served.kind), Subresource(name, _type_of(parent))


def _type_of(field: Field) -> ResourceType:
    group, version = field["group"].text(), field["version"].text("v1")
    kind, plural = field["kind"].required().text(), field["name"].text()
    return ResourceType(group, version, kind, plural, field["namespaced"].flag())
