"""What a rule does: validate, mutate, generate or verify images."""

from backscan.fields import Field

ACTIONS = ("validate", "mutate", "generate", "verifyImages")

# A policy that was read back from a cluster can have these on actions that it does not use.
_FILLERS = {"allowExistingViolations": True, "clone": {}, "cloneList": {}}


def has_action(rule: Field, action: str) -> bool:
    if action == "verifyImages":
        return bool(rule[action].elements())
    return any(_FILLERS.get(key) != value for key, value in rule[action].mapping().items())
