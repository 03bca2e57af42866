import pytest

from backscan.engine.mutation.patches.apply_configuration import apply_configuration
from backscan.errors import EvaluationError
from tests.support.kinds import POD_SHAPE
from tests.support.samples import parsed


def applied(spec, patch):
    return apply_configuration({"spec": parsed(spec)}, {"spec": parsed(patch)}, POD_SHAPE)["spec"]


@pytest.mark.parametrize(
    ("existing", "named", "expected"),
    [
        pytest.param("ab", "n", "abn", id="new-goes-last"),
        pytest.param("abc", "b", "abc", id="named-keeps-its-place"),
        pytest.param("abc", "nb", "anbc", id="new-goes-before-the-next-named"),
        pytest.param("ab", "nba", "nba", id="named-take-the-patch-order"),
    ],
)
def test_orders_elements_as_server_side_apply_does(existing, named, expected):
    old, patch, new = (
        {"containers": [{"name": name} for name in names]} for names in (existing, named, expected)
    )
    assert applied(old, patch) == new


def test_a_key_that_is_left_out_has_its_default():
    spec = "containers: [{name: a, ports: [{containerPort: 80, protocol: TCP}]}]"
    result = applied(spec, "containers: [{name: a, ports: [{containerPort: 80, name: web}]}]")
    assert result["containers"][0]["ports"] == parsed(
        "[{containerPort: 80, protocol: TCP, name: web}]"
    )


def test_empty_lists_and_mappings_are_written_out():
    assert applied("{}", "{volumes: [], affinity: {}}") == {"volumes": [], "affinity": {}}


@pytest.mark.parametrize(
    ("patch", "problem"),
    [
        ("tolerations: [{key: a}]", r"atomic .*\.spec\.tolerations"),
        ("nodeSelector: {a: b}", r"atomic .*\.spec\.nodeSelector"),
        ("containers: [{image: x}]", "needs name"),
        ("containers: [{name: a}, {name: a}]", "twice"),
        ("containers: {name: a}", "wrong type"),
        ("hostname: null", "is null"),
    ],
)
def test_refuses(patch, problem):
    with pytest.raises(EvaluationError, match=problem):
        applied("containers: [{name: a}]", patch)
