"""Mutate, generate and cleanup rules give the same plans in both forms."""

import pytest

from tests.support.converting import assert_proven, classic, conversion_of, workload

PULLING = {"imagePullSecrets": [{"name": "old"}], "initContainers": [{"name": "a", "image": "a"}]}
OBJECTS = [
    workload("Pod", "cart", PULLING, labels={"team": "cart"}),
    workload("CronJob", "report"),
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}},
    {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "ca", "namespace": "base"}},
]
RULES = {
    "plain-fields": """
        match: {resources: {kinds: [ConfigMap]}}
        mutate:
          patchStrategicMerge:
            metadata: {labels: {+(team): none, a/b: "{{ request.object.metadata.name }}"}}
    """,
    "anchored-elements": """
        mutate:
          patchStrategicMerge:
            metadata: {labels: {team: null}}
            spec: {containers: [{(image): '*:1', resources: {limits: {+(memory): 1Gi}}}]}
    """,
    "new-elements-by-a-global-anchor": """
        mutate:
          patchStrategicMerge:
            spec:
              containers: [{<(image): registry.example/*}]
              imagePullSecrets: [{name: first}, {name: second}]
    """,
    "loop": """
        mutate:
          foreach:
          - list: request.object.spec.containers
            patchStrategicMerge:
              spec: {containers: [{name: "{{ element.name }}", image: "m/{{ element.image }}"}]}
    """,
    "json-patch": """
        mutate:
          patchesJson6902: |
            - {op: add, path: /spec/tolerations/-, value: {key: "{{ request.namespace }}"}}
            - {op: remove, path: /metadata/labels/team}
    """,
    "data": """
        match: {resources: {kinds: [Namespace]}}
        generate:
          generateExisting: true
          apiVersion: v1
          kind: ConfigMap
          name: about
          namespace: "{{ request.object.metadata.name }}"
          data: {data: {owner: "{{ request.object.metadata.labels.team || 'none' }}"}}
    """,
    "clone": """
        match: {resources: {kinds: [Namespace]}}
        generate:
          generateExisting: true
          apiVersion: v1
          kind: ConfigMap
          name: ca
          namespace: "{{ request.object.metadata.name }}"
          clone: {namespace: base, name: ca}
    """,
}


@pytest.mark.parametrize("name", RULES)
def test_both_forms_plan_the_same(name):
    assert_proven([classic(RULES[name])], OBJECTS)


def test_a_cleanup_policy_deletes_the_same_objects():
    age = "{{ time_since('', '{{ target.metadata.creationTimestamp }}', '') }}"
    policy = {
        "apiVersion": "kyverno.io/v2",
        "kind": "ClusterCleanupPolicy",
        "metadata": {"name": "tidy"},
        "spec": {
            "schedule": "0 * * * *",
            "match": {"any": [{"resources": {"kinds": ["Pod"], "namespaces": ["sh*"]}}]},
            "exclude": {"any": [{"resources": {"selector": {"matchLabels": {"keep": "yes"}}}}]},
            "conditions": {"all": [{"key": age, "operator": "GreaterThan", "value": "24h"}]},
        },
    }
    years = {"old": 2001, "new": 2201}
    pods = [workload("Pod", n, creationTimestamp=f"{y}-01-01T00:00:00Z") for n, y in years.items()]

    assert_proven([policy], pods)


def test_rules_that_depend_on_their_order_are_declined():
    first = "mutate: {patchStrategicMerge: {metadata: {labels: {tier: gold}}}}"
    second = "mutate: {patchStrategicMerge: {metadata: {labels: {(tier): gold, backup: daily}}}}"
    (declined,) = conversion_of(classic(first, second)).declined

    assert declined.rule == "r1"
    assert "it uses tier, which rule r0 writes" in declined.text
