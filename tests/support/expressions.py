"""Evaluates CEL against one small Pod."""

import pytest

from backscan.errors import EvaluationError
from backscan.languages.cel.program import compile_expression

POD = {
    "metadata": {"name": "cart", "labels": {"app.kubernetes.io/name": "shop"}, "annotations": None},
    "spec": {
        "hostNetwork": False,
        "priority": 1,
        "containers": [
            {"name": "app", "image": "shop/cart:1.4", "securityContext": {"runAsUser": 1000}},
            {"name": "proxy", "image": "envoy"},
        ],
    },
}


def evaluate(text, **bindings):
    bindings = {"object": POD, **bindings}
    return compile_expression(text, variables=bindings).evaluate(bindings)


def assert_gives(text, expected, **bindings):
    """Compares the printed forms, which tell `1` from `1.0` and from `True`."""
    assert repr(evaluate(text, **bindings)) == repr(expected)


def assert_fails(text, problem, **bindings):
    with pytest.raises(EvaluationError) as raised:
        evaluate(text, **bindings)
    assert problem in str(raised.value)
