"""On admission, an enforced classic rule lets an object be updated that already broke it."""

from backscan.fields import Field
from backscan.objects import Json
from backscan.suites.policies import rule_names

EXCUSED = "the old object breaks the rule too, and allowExistingViolations is on"


def allows_existing_violations(policy: Json, rule_name: str) -> bool:
    spec = Field(policy)["spec"]
    for rule in spec["rules"].elements():
        if rule_name in rule_names(rule["name"].text()):
            validate = rule["validate"]
            action = validate["failureAction"].value or spec["validationFailureAction"].value
            return (
                action in ("Enforce", "enforce")
                and validate["allowExistingViolations"].value is not False
                and not validate["cel"].present
            )
    return False
