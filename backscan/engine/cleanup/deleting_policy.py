"""Kyverno's DeletingPolicy and NamespacedDeletingPolicy."""

from backscan.engine.cel.conditions import Conditions
from backscan.engine.cel.constraints import Constraints
from backscan.engine.cel.environment import Environment
from backscan.engine.cel.exceptions import Exceptions
from backscan.engine.mutation.cel.mutating_policy import ALLOWANCES
from backscan.engine.planning.fingerprints import mentions, text_of
from backscan.fields import Field
from backscan.languages.cel.dialects import Dialect
from backscan.objects import Json
from backscan.policies.cleanup_rule import PROPAGATIONS, UNMET, CleanupRule, Deletion
from backscan.policies.compiled import Companions, Subject
from backscan.results import Outcome, Verdict
from backscan.values.selectors import compile_selector


def compile_deleting_policy(document: Json, companions: Companions) -> tuple[CleanupRule]:
    spec, namespace = Field(document)["spec"], Field(document)["metadata"]["namespace"].text()
    written = spec["matchConstraints"].required()
    _check_bounded(spec)
    constraints = Constraints(
        _with_wide_exclusions(written), policy_namespace=namespace, operation=None
    )
    # An object outside any namespace is in none that has labels.
    takes_cluster_scoped = compile_selector(written["namespaceSelector"])({})
    environment = Environment(Dialect.KYVERNO, spec["variables"], policy_namespace=namespace)
    conditions = Conditions(spec["conditions"], environment)
    exceptions = Exceptions(companions.exceptions, policy_namespace=namespace)
    text = text_of([spec["conditions"].value, spec["variables"].value])
    reads_allowances = any(mentions(text, name) for name in ALLOWANCES)
    deletion = Deletion(spec["deletionPropagationPolicy"].choice(*PROPAGATIONS))

    def selects(subject: Subject) -> bool:
        has_namespace = subject.type.namespaced or subject.ref.identity[:2] == ("", "Namespace")
        return (has_namespace or takes_cluster_scoped) and constraints.selects(subject)

    def decide(target: Subject) -> Deletion | Verdict:
        exempted, allowances = exceptions.waiver_of_write(target, reads_allowances=reads_allowances)
        if exempted:
            return exempted
        scope = environment.scope(target)
        if allowances:
            scope["exceptions"] = allowances
        return deletion if conditions.hold(scope) else Verdict("", Outcome.SKIP, UNMET)

    rule = CleanupRule(
        name="",
        triggers=constraints.kinds(),
        targets=constraints.kinds(),
        cautions=tuple(environment.cautions),
        selects=selects,
        decide=decide,
    )
    return (rule,)


def _check_bounded(spec: Field) -> None:
    """Kyverno does not expand a wildcard here, so such a policy deletes nothing there."""
    constraints = spec["matchConstraints"]
    is_narrowed = spec["conditions"].value or any(constraints["objectSelector"].mapping().values())
    for rule in constraints["resourceRules"].required().elements():
        resources = rule["resources"].required()
        is_any = any(each.startswith("*") for each in resources.texts())
        if is_any and not (is_narrowed or rule["resourceNames"].value):
            remedy = "name the resources, or add conditions or an objectSelector"
            raise resources.error("would delete every object of every kind", remedy)


def _with_wide_exclusions(constraints: Field) -> Field:
    """An exclusion holds at every version, and a part that it leaves out stands for any."""
    exclusions = [
        each.mapping()
        | {name: each[name].value or ["*"] for name in ("apiGroups", "resources")}
        | {"apiVersions": ["*"]}
        for each in constraints["excludeResourceRules"].elements()
    ]
    return Field(constraints.mapping() | {"excludeResourceRules": exclusions}, constraints.path)
