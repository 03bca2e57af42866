"""What a selection says of the rules that no schedule runs."""

from backscan.files.documents import Document
from backscan_tasks.policy_store.selection import given_selection, unscheduled_rules
from backscan_tasks.settings import Settings
from tests.support.samples import patch_existing


def test_a_rule_that_is_not_for_existing_objects_is_said_to_wait_for_a_trigger():
    document = patch_existing("manual", "shop", {"data": {"mode": "quiet"}})
    document["spec"]["rules"][0]["mutate"]["mutateExistingOnPolicyUpdate"] = False
    (policy,) = given_selection([Document(document)], Settings()).compiled.policies.values()

    (reason,) = unscheduled_rules(policy)

    assert reason.endswith("so it waits for a trigger or `backscan plan`")
