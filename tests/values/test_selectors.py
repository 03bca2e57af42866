import pytest

from backscan.errors import PolicyError
from backscan.fields import Field
from backscan.values.selectors import compile_selector


def expression(operator, *values):
    return {"matchExpressions": [{"key": "tier", "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("selector", "selected"),
    [
        (None, ["web", "db", None]),
        ({"matchLabels": {"tier": "web"}}, ["web"]),
        ({"matchLabels": {"tier": "*"}}, []),
        (expression("In", "db"), ["db"]),
        (expression("NotIn", "db"), ["web", None]),
        (expression("Exists"), ["web", "db"]),
        (expression("DoesNotExist"), [None]),
        ({"matchLabels": {"tier": "web"}} | expression("In", "db"), []),
    ],
)
def test_a_selector_picks_by_label(selector, selected):
    selects = compile_selector(Field(selector))
    assert [t for t in ("web", "db", None) if selects({"tier": t} if t else {})] == selected


def test_a_selector_takes_wildcards_when_asked():
    selects = compile_selector(Field({"matchLabels": {"shop/*": "w?b"}}), wildcards=True)
    assert selects({"shop/tier": "web"})
    assert not selects({"tier": "web"})


@pytest.mark.parametrize(
    ("selector", "field"),
    [
        ({"matchLabel": {}}, "matchLabel"),
        (expression("Equals", "a"), "matchExpressions[0].operator"),
        (expression("In"), "matchExpressions[0].values"),
        (expression("Exists", "a"), "matchExpressions[0].values"),
    ],
)
def test_a_bad_selector_is_refused_by_field(selector, field):
    with pytest.raises(PolicyError) as raised:
        compile_selector(Field(selector))
    assert raised.value.field == field
