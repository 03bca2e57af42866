"""What a failure does at admission, and whether a rule runs there and in scans."""

from dataclasses import replace

from backscan.convert.expressions.syntax import FALSE, TRUE, all_of, any_of, negated
from backscan.convert.matching import Matcher
from backscan.convert.rules.drafts import Draft, is_scanned
from backscan.fields import Field

_STRICTER = (
    "Kyverno lets an object that already breaks this rule be updated, and a ValidatingPolicy "
    "does not; fix those objects before you enforce it"
)


def with_actions(draft: Draft, validate: Field) -> list[Draft]:
    """A CEL policy has one action, so each that the overrides name gets a policy."""
    source = draft.request.source
    spec = source.spec
    usual = (validate["failureAction"].text() or spec["validationFailureAction"].text()).lower()
    overrides = validate["failureActionOverrides"].elements()
    if not validate["failureAction"].text():
        overrides = overrides or spec["validationFailureActionOverrides"].elements()
    matcher, is_enforced = Matcher(draft.request), TRUE if usual == "enforce" else FALSE
    for each in reversed(overrides):
        names, selector = each["namespaces"].texts(), each["namespaceSelector"]
        fits = all_of(matcher.namespaces(names), matcher.namespace_labels(selector))
        fits = fits if names or selector.present else FALSE
        is_enforcing = each["action"].text().lower() == "enforce"
        is_enforced = (
            any_of(fits, is_enforced) if is_enforcing else all_of(negated(fits), is_enforced)
        )
    has_updates = "UPDATE" in draft.request.operations and draft.kind == "ValidatingPolicy"
    is_lenient = validate["allowExistingViolations"].flag(True) and not validate["cel"].present
    if is_enforced != FALSE and has_updates and is_lenient:
        source.note(_STRICTER)
    switches = {"admission": spec["admission"].flag(True), "background": is_scanned(source)}
    off = {name: {"enabled": False} for name, is_on in switches.items() if not is_on}
    audit = ["Audit", "Warn"] if spec["emitWarning"].flag() else ["Audit"]
    variants = (("enforce", ["Deny"], is_enforced), ("audit", audit, negated(is_enforced)))
    return [
        replace(
            draft,
            body={"validationActions": actions} | ({"evaluation": off} if off else {}) | draft.body,
            conditions=draft.conditions | {f"{name}-here": test},
            suffix="" if test == TRUE else name,
        )
        for name, actions, test in variants
        if test != FALSE
    ]
