"""The objects that set a MutatingPolicy off, and the request that each is seen in."""

from backscan.engine.cel.constraints import Constraints
from backscan.engine.cel.environment import request_of
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.admission import current_request
from backscan.policies.compiled import KindSelector, Subject
from backscan.policies.triggering import trigger_operation


class Triggers:
    """An object is seen as a CREATE. With `on_update`, a resource rule that names only UPDATE
    selects it too, as an update that changes nothing."""

    def __init__(self, field: Field, policy_namespace: str, *, on_update: bool) -> None:
        self._created = Constraints(field, policy_namespace=policy_namespace)
        self._updated = None
        rules = [
            each.value
            for each in field["resourceRules"].elements()
            if {"CREATE", "UPDATE", "*"}.intersection(each["operations"].texts()) == {"UPDATE"}
        ]
        if on_update and rules and not (current_request() or trigger_operation()):
            narrowed = Field(field.mapping() | {"resourceRules": rules}, field.path)
            self._updated = Constraints(
                narrowed, policy_namespace=policy_namespace, operation="UPDATE"
            )

    def kinds(self, *, generated: bool = False) -> tuple[KindSelector, ...]:
        both = filter(None, (self._created, self._updated))
        return tuple(kinds for each in both for kinds in each.kinds(generated=generated))

    def selects(self, subject: Subject) -> bool:
        return any(each.selects(subject) for each in (self._created, self._updated) if each)

    def bindings(self, trigger: Subject, subject: Subject) -> Json:
        """`request` and `oldObject`, where `object` is the trigger or one of its targets."""
        request = request_of(trigger)
        if self._updated is None or self._created.selects(trigger):
            return {"request": request, "oldObject": request["oldObject"]}
        update = {"operation": "UPDATE", "oldObject": trigger.resource}
        return {"request": request | update, "oldObject": subject.resource}
