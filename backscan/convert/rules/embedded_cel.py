"""`validate.cel`, whose expressions need only what a ValidatingPolicy binds differently."""

import re

from backscan.convert.declined import DeclinedError
from backscan.convert.expressions.syntax import Cel, all_of, function, literal, mentions
from backscan.convert.request import Request
from backscan.engine.cel.rewriting import moved_expression
from backscan.fields import Field
from backscan.objects import Json

_STEP = "__template__"
_TEMPLATE = re.compile(rf"(?:request\.)?(object|oldObject)\.\??{_STEP}")
# A ValidatingPolicy's scan binds an empty mapping, where a classic rule's binds null.
_NULL_TEST = re.compile(r"(?<![\w.])oldObject\s*([=!]=)\s*null\b")
_PARAMS = re.compile(r"(?<![\w.'\"])params\b")


class EmbeddedCel:
    def __init__(self, request: Request) -> None:
        self._request, self._rule = request, request.source.rule
        self._cel = self._rule["validate"]["cel"]
        if self._cel["paramKind"].present:
            request.variables.named("params", self._params())
        for each in self._cel["variables"].elements():
            expression = Cel(self._reworded(each["expression"]))
            request.variables.named_exactly(each["name"].text(), expression)

    def preconditions(self) -> Cel:
        listed = self._rule["celPreconditions"].elements()
        return all_of(*(_bracketed(self._reworded(each["expression"])) for each in listed))

    def validations(self) -> list[Json]:
        message = " ".join(self._rule["validate"]["message"].text().split())
        return [
            self._entry(each)
            | ({"message": message} if message and not each["message"].value else {})
            for each in self._cel["expressions"].elements()
        ]

    def audit_annotations(self) -> list[Json]:
        return [self._entry(each) for each in self._cel["auditAnnotations"].elements()]

    def _entry(self, field: Field) -> Json:
        return {
            key: self._reworded(field[key]) if key.lower().endswith("expression") else value
            for key, value in field.mapping().items()
        }

    def _reworded(self, field: Field) -> str:
        text = field.text().strip()
        if mentions(text, "authorizer"):
            raise DeclinedError("a ValidatingPolicy has no authorizer", field)
        text = _NULL_TEST.sub(r"request.operation \1 'CREATE'", text)
        text = _PARAMS.sub("variables.params", text) if self._cel["paramKind"].present else text
        if not self._request.source.controllers:
            return text

        def template(found: re.Match[str]) -> str:
            name = "pod" if found[1] == "object" else "oldPod"
            return self._request.template(Cel(found[1]), name).text

        return _TEMPLATE.sub(template, moved_expression(text, (_STEP,)))

    def _params(self) -> Cel:
        kind, ref, source = self._cel["paramKind"], self._cel["paramRef"], self._request.source
        if not ref["name"].text() or source.key.namespace:
            raise DeclinedError(
                "only a cluster-wide policy's one named parameter is converted", ref
            )
        api_version = kind["apiVersion"].text()
        found = source.resolved(Field(f"{api_version}/{kind['kind'].text()}", kind.path))
        namespace = literal(ref["namespace"].text())
        if found.namespaced is not False and not ref["namespace"].text():
            namespace = self._request.namespace.cel
        names = literal(api_version), literal(found.plural), namespace, literal(ref["name"].text())
        return function("resource.Get", *names)


def _bracketed(text: str) -> Cel:
    return Cel(f"({text}\n)" if "//" in text else f"({text})", errs=True)
