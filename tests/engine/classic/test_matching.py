import pytest

from tests.support.classic_policies import policy, saying, subject
from tests.support.evaluation import scan
from tests.support.samples import NO_AUTOGEN, parsed

OBJECTS = [
    subject(name="cart", labels={"tier": "front"}, annotations={"team/owner": "ads"}),
    subject(name="db", namespace="data", labels={"tier": "back"}),
    subject("Deployment", "{}", "apps/v1", name="api"),
    subject("Namespace", name="shop", namespace=None, labels={"env": "prod"}),
    subject("Node", name="n1", namespace=None),
]


def selected(text):
    document = policy(
        saying("No") | parsed(text), kinds=["*"], metadata={"annotations": NO_AUTOGEN}
    )
    return " ".join(sorted(each["resource"]["name"] for each in scan(document, *OBJECTS)))


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ("kinds: [Pod, Node]", "cart db n1"),
        ("kinds: [apps/v1/Deployment]", "api"),
        ("kinds: ['v1/N*']", "n1 shop"),
        ("kinds: ['apps/*/*']", "api"),
        ("kinds: ['Pod/*']", "cart db"),
        ("kinds: [Pod/exec, Pod.status, pod, apps/Deployment, v2/Pod]", ""),
        ("{kinds: ['*'], name: 'd?'}", "db"),
        ("{kinds: ['*'], names: ['c*', api]}", "api cart"),
        ("{kinds: ['*'], namespaces: ['sh*']}", "api cart shop"),
        ("{kinds: ['*'], annotations: {'team/*': 'a*'}}", "cart"),
        ("{kinds: ['*'], selector: {matchLabels: {tier: 'b*'}}}", "db"),
        ("{kinds: ['*'], namespaceSelector: {matchLabels: {env: prod}}}", "api cart"),
        ("{kinds: [Node], operations: [CREATE, UPDATE]}", "n1"),
        ("{kinds: [Node], operations: [DELETE]}", ""),
    ],
)
def test_one_block(resources, expected):
    assert selected({"match": {"resources": parsed(resources)}}) == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("match: {any: [resources: {kinds: [Node]}, resources: {kinds: [Pod]}]}", "cart db n1"),
        ("match: {all: [resources: {kinds: [Pod]}, resources: {namespaces: [data]}]}", "db"),
        ("exclude: {any: [resources: {kinds: [Pod]}, resources: {name: n1}]}", "api shop"),
        ("exclude: {all: [resources: {kinds: [Pod]}, resources: {name: db}]}", "api cart n1 shop"),
        ("exclude: {resources: {}}", "api cart db n1 shop"),
        ("exclude: {resources: {operations: [CREATE]}}", ""),
    ],
)
def test_blocks_combine(rule, expected):
    assert selected(rule) == expected
