import pytest

from backscan.cluster.catalog import ResourceType
from backscan.engine.classic.policy import compile_validation
from backscan.objects import Ref
from backscan.policies.compiled import Companions, Subject
from tests.support.classic_policies import policy, saying, subject
from tests.support.evaluation import scan, validation_of
from tests.support.samples import parsed

DENY = saying("No")
VERIFY = parsed("verifyImages: [{imageReferences: ['*'], key: 'awskms:///release'}]")
ON_DELETE = parsed("match: {resources: {kinds: [Pod], operations: [DELETE]}}")
PODS = ResourceType("", "v1", "Pod", "pods", namespaced=True)


@pytest.mark.parametrize(
    ("document", "rule", "reason", "is_unsupported"),
    [
        (policy(DENY, background=False), "", "spec.background", False),
        (policy(VERIFY, background=False), "", "spec.background", False),
        (policy(DENY | {"exclude": {"clusterRoles": ["admin"]}}), "", "subjects or roles", False),
        (policy(saying("{{request.userInfo.username}}")), "", "request.userInfo", False),
        (policy(saying("{{ serviceAccountName }}")), "", "serviceAccountName", False),
        (
            policy("validate: {foreach: [{list: request.userInfo.groups, deny: {}}]}"),
            *("check", "request.userInfo", False),
        ),
        (
            policy("validate: {cel: {expressions: [expression: request.userInfo.uid == 'a']}}"),
            *("check", "request.userInfo", False),
        ),
        (policy("mutate: {patchStrategicMerge: {spec: {a: 1}}}"), "check", "backscan plan", False),
        (policy("generate: {kind: ConfigMap}"), "check", "backscan plan", False),
        (policy(DENY, kinds=["Pod/exec"]), "check", "subresources", False),
        (policy(DENY | ON_DELETE), "check", "other than CREATE", False),
        (policy(VERIFY | ON_DELETE), "check", "other than CREATE", False),
        (policy(VERIFY), "check", "KMS", True),
        (policy("validate: {manifests: {any: thing}}"), "check", "validate.manifests", True),
        (policy("validate: {assert: {any: thing}}"), "check", "validate.assert", True),
    ],
)
def test_what_is_left_out_is_said_and_gives_no_result(document, rule, reason, is_unsupported):
    (left_out,) = validation_of(document).left_out
    assert (left_out.rule, left_out.is_unsupported) == (rule, is_unsupported)
    assert reason in left_out.reason
    assert scan(document, subject()) == []


@pytest.mark.parametrize(
    "rule",
    [
        saying("{{request.object.spec.serviceAccountName}}"),
        DENY
        | parsed("{mutate: {}, generate: {clone: {}, cloneList: {}}, exclude: {resources: {}}}"),
    ],
)
def test_look_alikes_are_not_left_out(rule):
    compiled = validation_of(policy(rule))
    assert compiled.left_out == ()
    assert compiled.autogen["rules"]


def with_all_rules(document):
    """Each message for a Pod, and the names of the rules that are left out."""
    compiled, pod = compile_validation(document, Companions(), all_rules=True), subject()
    verdicts = compiled.judge_for(PODS)(Subject(pod, Ref("v1", "Pod", "shop", "web"), PODS, None))
    return [each.message for each in verdicts], [each.rule for each in compiled.left_out]


@pytest.mark.parametrize("background", [True, False])
def test_all_rules_runs_those_that_need_no_user(background):
    by_role = saying("By role", name="by-role", exclude={"clusterRoles": ["admin"]})
    by_name = saying("{{ request.userInfo.username || 'nobody' }}", name="by-name")
    document = policy(by_role, DENY, by_name, background=background)
    assert with_all_rules(document) == (["No"], ["by-role", "by-name"])


def test_an_admission_only_rule_can_read_what_the_request_is_about():
    rule = saying("{{request.kind.kind}} {{request.name}} {{request.oldObject.spec}}")
    assert with_all_rules(policy(rule, background=False)) == (["Pod web null"], [])
