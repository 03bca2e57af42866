"""What a validate rule can read of an object.

Only forms that are known to read nothing else have a read set, so a new form is safe by default.
"""

from collections.abc import Mapping
from typing import Any

from backscan.engine.classic.anchors import Anchor, split_anchor
from backscan.engine.classic.matching import blocks_of
from backscan.engine.classic.scope import POD_FIELD
from backscan.engine.classic.variables import VARIABLE, expression_of
from backscan.engine.pod_templates import CONTAINER_LISTS, controller_reads, template_path
from backscan.errors import ExpressionSyntaxError
from backscan.fields import Field
from backscan.languages.jmespath.reads import Places, follow_query
from backscan.languages.jmespath.syntax import parse
from backscan.objects import Json
from backscan.values.read_sets import ReadSet, UnboundedReadError, read_whole
from backscan.values.wildcards import has_wildcard

_SETTINGS = ("elementScope", "failureAction", "failureActionOverrides", "allowExistingViolations")
# The field of metadata that each field of a match reads.
_SELECTING_BY = {
    "name": "name",
    "names": "name",
    "namespaces": "namespace",
    "namespaceSelector": "namespace",
    "selector": "labels",
    "annotations": "annotations",
}

# The names that loops have bound.
_Bound = Mapping[str, Places]


class RuleReads:
    """Gathers the reads of a policy's rules on one kind. Its methods raise UnboundedReadError."""

    def __init__(self, kind: str, *, is_confined: bool) -> None:
        self._kind = kind
        self._request = ReadSet()
        self._object = self._request.at("object")
        if is_confined:
            self._object.at("metadata", "namespace")
        # A failure's words may quote what is not in the read set.
        self.has_free_wording = False

    def add_match(self, owner: Field) -> None:
        for block in (*blocks_of(owner["match"]), *blocks_of(owner["exclude"])):
            for selecting, field in _SELECTING_BY.items():
                if block["resources"][selecting].present:
                    self._object.at("metadata", field).is_whole = True

    def add_rule(self, rule: Field) -> None:
        if any(rule[each].value for each in ("context", "imageExtractors")):
            raise UnboundedReadError
        _check_plain(rule["reportProperties"].value)
        self.add_match(rule)
        self.add_conditions(rule["preconditions"].value)
        validate = rule["validate"]
        if validate["podSecurity"].present:
            self._add_pod_security()
        elif validate["cel"].present:
            self._add_cel(rule)
        else:
            # A generated rule's loops hold their patterns against the controller's Pod.
            self._add_check(validate.mapping(), [self._object, self._request.at(POD_FIELD)], {}, 0)

    def add_conditions(self, value: Any, bound: _Bound | None = None) -> None:
        if isinstance(value, dict):
            for key, each in value.items():
                _check_plain(key)
                if key.lower() == "message":
                    self.has_free_wording |= _has_variables(each)
                else:
                    self.add_conditions(each, bound)
        elif isinstance(value, list):
            for each in value:
                self.add_conditions(each, bound)
        elif isinstance(value, str) and "$(" not in value and (found := VARIABLE.fullmatch(value)):
            read_whole(self._follow(expression_of(found), bound or {}))
        else:
            _check_plain(value)

    def read_set(self) -> ReadSet:
        request = self._request
        known = {"object", "operation", "namespace", "oldObject", POD_FIELD}
        if request.is_whole or request.has_keys or request.fields.keys() - known:
            raise UnboundedReadError
        reads = ReadSet().include(self._object)
        if "namespace" in request.fields:
            reads.at("metadata", "namespace")
        if self._kind != "Pod" and (pod := request.fields.get(POD_FIELD)):
            reads.include(controller_reads(pod, template_path(self._kind)))
        return reads

    def _pod(self) -> ReadSet:
        return self._object if self._kind == "Pod" else self._object.at(*template_path(self._kind))

    def _add_pod_security(self) -> None:
        pod = self._pod()
        read_whole([pod.at("spec"), pod.at("metadata", "annotations"), self._object.at("kind")])

    def _add_cel(self, rule: Field) -> None:
        from backscan.engine.cel.reads import expression_reads, expressions_in

        cel = rule["validate"]["cel"]
        if cel["paramKind"].present or cel["auditAnnotations"].value:
            raise UnboundedReadError
        expressions = expressions_in(rule["celPreconditions"], cel["expressions"])
        self._object.include(expression_reads(expressions, cel["variables"]))
        # An expression that errs is a failure here, in the error's words.
        self.has_free_wording = True

    def _add_check(self, check: Json, targets: Places, bound: _Bound, depth: int) -> None:
        for name, value in check.items():
            if name in (*_SETTINGS, "list") or value is None:
                continue
            if name == "message":
                self.has_free_wording |= _has_variables(value)
            elif name in ("deny", "preconditions"):
                self.add_conditions(value, bound)
            elif name in ("pattern", "anyPattern"):
                # A rule's own pattern has been moved to where the template is.
                self._add_pattern(value, targets if depth else [self._object], bound)
            elif name == "foreach" and isinstance(value, list):
                for entry in value:
                    elements = self._follow(entry.get("list"), bound)
                    names = {"element": elements, f"element{depth}": elements}
                    names |= {"elementIndex": [], f"elementIndex{depth}": []}
                    # Where an element is no mapping, a pattern is held against the outer target.
                    self._add_check(entry, [*elements, *targets], {**bound, **names}, depth + 1)
            else:
                raise UnboundedReadError

    def _add_pattern(self, pattern: Any, places: Places, bound: _Bound) -> None:
        if isinstance(pattern, dict):
            for key, inner in pattern.items():
                _check_plain(key)
                anchor, name = split_anchor(key)
                if has_wildcard(name):
                    read_whole(places)
                # An anchor that means nothing in a pattern is part of the key.
                below = [e.at(key if anchor is Anchor.ADD_IF_ABSENT else name) for e in places]
                self._add_pattern(inner, below, bound)
        elif isinstance(pattern, list):
            for each in pattern:
                self._add_pattern(each, places, bound)
        else:
            read_whole(places)
            self.add_conditions(pattern, bound)

    def _follow(self, query: Any, bound: _Bound) -> Places:
        def roots(name: str) -> Places:
            if name == "request":
                return [self._request]
            if name == "images":
                spec = self._pod().at("spec")
                for listed in map(spec.at, CONTAINER_LISTS):
                    listed.has_keys = True
                    read_whole([listed.at("name"), listed.at("image")])
                return []
            if name not in bound:
                raise UnboundedReadError
            return bound[name]

        try:
            return follow_query(parse(str(query)), roots)
        except ExpressionSyntaxError:
            raise UnboundedReadError from None


def _has_variables(value: Any) -> bool:
    return "{{" in str(value) or "$(" in str(value)


def _check_plain(value: Any) -> None:
    """What is substituted into text is searched for variables in turn, and so can name anything."""
    if _has_variables(value):
        raise UnboundedReadError
