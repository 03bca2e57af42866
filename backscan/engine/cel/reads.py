"""What the expressions of a CEL policy can read of an object."""

from collections.abc import Iterable

from backscan.engine.pod_templates import controller_reads
from backscan.fields import Field
from backscan.languages.cel.parser import parse
from backscan.languages.cel.reads import Source, Sources, follow_expression
from backscan.objects import Json
from backscan.policies.compiled import Reading
from backscan.values.read_sets import ReadSet, UnboundedReadError, read_whole


def policy_reading(policy: Field, exceptions: Iterable[Json], template: tuple[str, ...]) -> Reading:
    """Given a `template`'s path, it is on a controller that the policy sees as its Pod."""
    spec = policy["spec"]
    tests = expressions_in(spec["matchConditions"], spec["validations"])
    reads = expression_reads(tests, spec["variables"])
    if template:
        reads = controller_reads(reads, template)
    reads.include(
        constraint_reads(spec["matchConstraints"], policy["metadata"]["namespace"].text())
    )
    for exception in exceptions:
        conditions = expressions_in(Field(exception)["spec"]["matchConditions"])
        reads.include(expression_reads(conditions, Field(None))).at("metadata", "namespace")
    return Reading(reads, template, _wording_reads(spec, template))


def _wording_reads(spec: Field, template: tuple[str, ...]) -> ReadSet | None:
    wordings = [
        *(each["messageExpression"] for each in spec["validations"].elements()),
        *(each["valueExpression"] for each in spec["auditAnnotations"].elements()),
    ]
    if not (wordings := [each for each in wordings if each.text()]):
        return ReadSet()
    try:
        reads = expression_reads(wordings, spec["variables"])
    except UnboundedReadError:
        return None
    return controller_reads(reads, template) if template else reads


def expression_reads(expressions: Iterable[Field], variables: Field) -> ReadSet:
    """Raises UnboundedReadError."""
    reads = ReadSet()
    texts = {each["name"].text(): each["expression"].text() for each in variables.elements()}
    followed: dict[str, Sources | None] = {}

    def variable(name: str) -> Sources:
        if name not in followed and name in texts:
            followed[name] = None
            followed[name] = follow_expression(parse(texts[name]), roots)
        if (sources := followed.get(name, [])) is None:
            raise UnboundedReadError
        return sources

    def roots(name: str, field: str | None) -> Sources:
        match name, field:
            case ("object", None) | ("request", "object"):
                return [Source(reads)]
            case "object", str():
                return [Source(reads.at(field))]
            case "variables", str():
                return variable(field)
            case ("namespaceObject", _) | ("request", "namespace"):
                reads.at("metadata", "namespace")
            case "request", "operation" | "oldObject" | "userInfo":
                pass
            case "request" | "variables", _:
                raise UnboundedReadError
        # Any other name is a constant or a library. A look-up is counted when it is made.
        return []

    for expression in expressions:
        read_whole(each.place for each in follow_expression(parse(expression.text()), roots))
    return reads


def expressions_in(*lists: Field) -> list[Field]:
    return [each["expression"] for listed in lists for each in listed.elements()]


def constraint_reads(constraints: Field, policy_namespace: str) -> ReadSet:
    reads = ReadSet()
    rules = constraints["resourceRules"].elements() + constraints["excludeResourceRules"].elements()
    if any(rule["resourceNames"].value for rule in rules):
        reads.at("metadata", "name")
    if policy_namespace or constraints["namespaceSelector"].value:
        reads.at("metadata", "namespace")
    if constraints["objectSelector"].value:
        reads.at("metadata", "labels").is_whole = True
    return reads
