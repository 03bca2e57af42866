import pytest

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.policies.unserved_kinds import unserved
from tests.support.cel_policies import outcomes, validating_policy
from tests.support.evaluation import validation_of
from tests.support.samples import namespace_object, pod, resource, resource_rule

OBJECTS = [
    namespace_object("shop", stage="prod"),
    namespace_object("lab"),
    resource("v1", "Node", "node"),
    resource("example.com/v1", "Pod", "lookalike", "shop"),
    pod("cart", tier="web"),
    pod("probe", "lab"),
]
PODS = resource_rule("pods")
CORE = resource_rule("*")


def selected(constraints):
    return " ".join(sorted(outcomes([validating_policy(matchConstraints=constraints)], OBJECTS)))


@pytest.mark.parametrize(
    ("rules", "names"),
    [
        pytest.param([], "cart lab lookalike node probe shop", id="none-means-all"),
        pytest.param([PODS], "cart probe", id="plural"),
        pytest.param([resource_rule("pods", groups="*")], "cart lookalike probe", id="any-group"),
        pytest.param([PODS | {"apiVersions": ["v2"]}], "", id="other-version"),
        pytest.param([PODS | {"operations": ["UPDATE"]}], "", id="update-only"),
        pytest.param([PODS | {"operations": ["*"]}], "cart probe", id="any-operation"),
        pytest.param([resource_rule("pods/exec")], "", id="subresource"),
        pytest.param([resource_rule("pods/*")], "cart probe", id="any-subresource"),
        pytest.param([CORE | {"scope": "Cluster"}], "lab node shop", id="cluster-scope"),
        pytest.param([CORE | {"scope": "Namespaced"}], "cart probe", id="namespaced-scope"),
        pytest.param([PODS | {"resourceNames": ["cart", "p*"]}], "cart", id="exact-names"),
        pytest.param([PODS | {"resourceNames": ["cart"]}, PODS], "cart probe", id="any-rule"),
    ],
)
def test_resource_rules(rules, names):
    assert selected({"resourceRules": rules}) == names


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        pytest.param({"excludeResourceRules": [PODS]}, "lab node shop", id="excluded-kind"),
        pytest.param(
            {"excludeResourceRules": [CORE | {"resourceNames": ["cart", "node"]}]},
            "lab probe shop",
            id="excluded-names",
        ),
        pytest.param({"objectSelector": {"matchLabels": {"tier": "web"}}}, "cart", id="labels"),
        pytest.param(
            {"namespaceSelector": {"matchLabels": {"stage": "prod"}}},
            "cart node shop",
            id="a-namespace-has-its-own-labels-and-a-node-always-passes",
        ),
        pytest.param(
            {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "lab"}}},
            "lab node probe",
            id="the-label-that-the-server-adds",
        ),
    ],
)
def test_narrowing(fields, names):
    assert selected({"resourceRules": [CORE]} | fields) == names


def test_only_a_plural_that_no_listed_group_serves_is_missing():
    rule = resource_rule("pods", "widgets", groups=("", "apps"))
    kinds = validation_of(validating_policy(matchConstraints={"resourceRules": [rule]})).kinds
    catalog = Catalog([ResourceType("", "v1", "Pod", "pods", True)], is_live=True)
    assert unserved(kinds, catalog) == ["v1/widgets or apps/v1/widgets"]


def test_unknown_words_that_cannot_narrow_a_policy_are_admitted():
    rule = resource_rule("pods", operations=["CREATE", "PATCH"])
    assert selected({"resourceRules": [rule], "matchPolicy": "exact"}) == "cart probe"


@pytest.mark.parametrize("place", ["objectSelector", "namespaceSelector"])
@pytest.mark.parametrize(
    "selector",
    [
        {"matchLabels": {"tier": "w*"}},
        {"matchExpressions": [{"key": "tier", "operator": "In", "values": ["w*"]}]},
    ],
)
def test_a_wildcard_in_a_selector_is_an_error_and_hides_no_object(place, selector):
    policy = validating_policy(matchConstraints={"resourceRules": [PODS], place: selector})
    assert outcomes([policy], OBJECTS) == {"cart": "error", "probe": "error"}
