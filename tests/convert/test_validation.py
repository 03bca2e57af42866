import pytest

from backscan.policies.origin import SourceRule, source_of
from tests.support.converting import (
    NO_AUTOGEN,
    assert_proven,
    classic,
    conversion_of,
    converted,
    objections,
    workload,
)
from tests.support.evaluation import scan

UNPRIVILEGED = """
validate:
  message: No container may be privileged.
  pattern:
    spec:
      containers: [{=(securityContext): {=(privileged): "false"}}]
      =(initContainers): [{=(securityContext): {=(privileged): "false"}}]
      =(ephemeralContainers): [{=(securityContext): {=(privileged): "false"}}]
"""
OWNED = "validate: {pattern: {metadata: {labels: {team: '?*'}}}}"
PRIVILEGED = {
    "containers": [{"name": "app", "image": "tool:1", "securityContext": {"privileged": True}}]
}
SETTINGS = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "settings", "namespace": "shop"},
    "data": {"teams": '["cart", "pay*"]'},
}
NAMESPACE = {
    "apiVersion": "v1",
    "kind": "Namespace",
    "metadata": {"name": "shop", "labels": {"tier": "gold"}},
}
OBJECTS = [
    workload("Pod", "cart", labels={"team": "cart"}),
    workload("Pod", "tool", PRIVILEGED),
    workload("Deployment", "payments", PRIVILEGED, labels={"team": "payments"}),
    workload("CronJob", "report", labels={"team": "books"}),
    workload("ReplicationController", "legacy", PRIVILEGED),
    SETTINGS,
    NAMESPACE,
]


def denying(key, operator, value, **rule):
    conditions = [{"key": key, "operator": operator, "value": value}]
    return rule | {"validate": {"deny": {"conditions": {"all": conditions}}}}


def exception(name, rules, **spec):
    return {
        "apiVersion": "kyverno.io/v2",
        "kind": "PolicyException",
        "metadata": {"name": name, "namespace": "shop"},
        "spec": {
            "exceptions": [{"policyName": "shop", "ruleNames": rules}],
            "match": {"any": [{"resources": {"namespaces": ["shop"]}}]},
        }
        | spec,
    }


def test_the_result_reads_as_a_person_would_write_it():
    (policy,) = converted(classic(UNPRIVILEGED, annotations=NO_AUTOGEN))
    (variable,), (validation,) = policy["spec"]["variables"], policy["spec"]["validations"]

    assert (policy["metadata"]["name"], source_of(policy)) == ("shop", SourceRule("shop", "r0"))
    assert policy["spec"]["autogen"] == {"podControllers": {"controllers": []}}
    assert variable["name"] == "allContainers"
    assert " ".join(validation["expression"].split()) == (
        "variables.allContainers.all(container,"
        " container.?securityContext.?privileged.orValue(false) == false)"
    )
    assert validation["message"] == "No container may be privileged."


TEAM = "{{ request.object.metadata.labels.team || '' }}"
RULES = {
    "every-controller": UNPRIVILEGED,
    "own-name": "validate: {pattern: {metadata: {name: '!pay*', labels: {team: '?*'}}}}",
    "quoted-object": denying("{{ request.\"object\".metadata.labels.team || '' }}", "Equals", ""),
    "reference": "validate: {pattern: {spec: {hostname: cart, subdomain: $(./../hostname)}}}",
    "images": denying("{{ images.containers.*.registry }}", "AnyNotIn", ["registry.example"]),
    "config-map": denying(
        TEAM,
        "AnyNotIn",
        "{{ settings.data.teams }}",
        context=[{"name": "settings", "configMap": {"name": "settings", "namespace": "shop"}}],
    ),
    "api-call": """
        context:
        - name: owned
          apiCall:
            urlPath: /api/v1/namespaces/{{ request.namespace }}/pods?labelSelector=team=cart
            jmesPath: items | length(@)
        validate: {deny: {conditions: [{key: "{{ owned }}", operator: Equals, value: 1}]}}
    """,
    "match-and-exclude": """
        match: {any: [{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {tier: g*}}}}]}
        exclude:
          any: [{resources: {names: ['car?']}}, {resources: {selector: {matchLabels: {a: b}}}}]
        validate: {deny: {}}
    """,
    "embedded-cel": """
        celPreconditions: [{name: created, expression: oldObject == null}]
        validate:
          cel:
            variables: [{name: names, expression: "object.spec.containers.map(c, c.image)"}]
            expressions: [{expression: "!('tool:1' in variables.names)"}]
    """,
    "pod-security": """
        validate:
          podSecurity:
            level: restricted
            exclude: [{controlName: Privileged Containers, images: ['tool*']}]
    """,
}


@pytest.mark.parametrize("name", RULES)
def test_both_forms_agree(name):
    assert_proven([classic(RULES[name])], OBJECTS[:2] if name == "pod-security" else OBJECTS)


def test_an_exception_covers_only_the_rules_and_objects_that_it_names():
    by_name = {"all": [{"key": "{{ request.object.metadata.name }}", "operator": "Equals"}]}
    by_name["all"][0]["value"] = "payments"
    documents = [
        classic(UNPRIVILEGED, OWNED),
        exception("pods-only", ["r0", "r1"]),
        exception("payments", ["autogen-*"], conditions=by_name),
    ]

    assert objections(converted(*documents), OBJECTS) == {("legacy", "fail")}
    assert objections(documents, OBJECTS) == {("legacy", "fail")}


def test_a_pod_security_waiver_excuses_only_its_control():
    waiver = [{"controlName": "Privileged Containers", "images": ["tool:*"]}]
    documents = converted(
        classic("validate: {podSecurity: {level: baseline}}"),
        exception("tools", ["r0"], podSecurity=waiver),
    )
    pods = [
        workload("Pod", "tool", PRIVILEGED),
        workload("Pod", "host", PRIVILEGED | {"hostPID": True}),
    ]

    assert objections(documents, pods) == {("host", "fail")}


def test_an_override_gives_a_policy_for_each_action():
    overrides = [{"action": "Enforce", "namespaces": ["prod-*"]}]
    policies = converted(classic(OWNED, validationFailureActionOverrides=overrides))

    assert {
        each["metadata"]["name"]: (
            spec["validationActions"],
            spec["matchConditions"][0]["expression"],
        )
        for each in policies
        for spec in [each["spec"]]
    } == {
        "shop-enforce": (["Deny"], "request.namespace.startsWith('prod-')"),
        "shop-audit": (["Audit"], "!request.namespace.startsWith('prod-')"),
    }


def test_a_condition_on_the_operation_becomes_the_operations():
    (policy,) = converted(
        classic(denying("{{ request.operation }}", "Equals", "DELETE"), kinds=["Secret"])
    )

    assert policy["spec"]["matchConstraints"]["resourceRules"][0]["operations"] == ["DELETE"]
    assert policy["spec"]["validations"][0]["expression"] == "false"


def test_a_message_names_the_element_that_failed():
    rule = """
        validate:
          message: "{{ element.name }} of {{ request.object.metadata.name }} uses a tool"
          foreach: [{list: request.object.spec.containers, pattern: {image: '!tool:*'}}]
    """
    (result,) = scan(converted(classic(rule)), OBJECTS[2])

    assert result["message"] == "app of payments uses a tool"


def test_a_rule_about_the_user_converts_and_is_marked_unproven():
    conversion = conversion_of(classic(denying("{{ request.userInfo.username }}", "Equals", "dev")))
    ((policy,),) = conversion.documents.values()

    assert policy["spec"]["evaluation"] == {"background": {"enabled": False}}
    assert policy["metadata"]["annotations"]["backscan.io/unproven"] == conversion.notes[0].text


@pytest.mark.parametrize(
    ("rule", "path", "reason"),
    [
        (denying("{{ sha256(request.namespace) }}", "Equals", "a"), "all[0].key", "sha256"),
        (
            {"exclude": {"clusterRoles": ["admin"]}, "validate": {"deny": {}}},
            "clusterRoles",
            "roles",
        ),
        ("{match: {resources: {kinds: [Widget]}}, validate: {deny: {}}}", "kinds[0]", "plural"),
        (
            "validate: {pattern: {spec: {hostname: '{{ request.object.spec.subdomain }}'}}}",
            "validate.pattern",
            "may bring operators",
        ),
    ],
)
def test_a_declined_rule_names_its_field_and_holds_back_its_policy(rule, path, reason):
    policy = classic(OWNED, rule)
    conversion = conversion_of(policy)
    (declined,) = conversion.declined

    assert (declined.rule, conversion.documents) == ("r1", {})
    assert declined.path.endswith(path)
    assert reason in declined.text
    assert conversion_of(policy, partial=True).rules == 1
