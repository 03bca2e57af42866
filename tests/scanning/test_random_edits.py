"""Over random edits and narrowed runs, a database with a past says what a fresh scan says."""

import random

import pytest

from tests.support.evaluation import scan
from tests.support.samples import (
    cel_policy,
    classic,
    config_map,
    denying,
    exception,
    matching,
    pod,
    require_label,
    resource,
)

NAMESPACES = ("shop", "bank")
STEPS = 20
STORED = "SELECT policy, namespace, name, rule, result, message FROM v_results"


def choices():
    """What each slot of the inputs may hold. None is its absence."""
    staged = {"kinds": ["Pod"], "namespaceSelector": {"matchLabels": {"stage": "prod"}}}
    selecting = {"match": {"any": [{"resources": staged}]}, "validate": {"deny": {}}}
    looking_up = {
        "match": matching("Pod"),
        "context": [{"name": "it", "configMap": {"name": "settings", "namespace": "shop"}}],
        "validate": denying("{{ it.data.mode }}", value="strict"),
    }
    pinned = "object.spec.containers.all(c, !c.image.endsWith(':%s'))"
    policies = {
        "labelled": [require_label(each, name="labelled") for each in ("team", "tier")],
        "pinned": [cel_policy("pinned", pinned % tag) for tag in ("1", "2")],
        "staged": [
            classic("staged", {"name": "r"} | selecting),
            require_label(namespace="bank", name="staged"),
        ],
        "moded": [classic("moded", {"name": "r"} | looking_up)],
        "exception": [None, exception("labelled", "a"), exception("labelled", "b")],
    }
    objects = {
        "settings": [None, *(config_map("settings", data={"mode": m}) for m in ("", "strict"))]
    }
    for namespace in NAMESPACES:
        objects[namespace] = [
            resource("v1", "Namespace", namespace, labels={"stage": each})
            for each in ("prod", "qa")
        ]
        for name in "ab":
            objects[namespace, name] = [
                None,
                pod(name, namespace, "app:1", team="x"),
                pod(name, namespace, "app:2", tier="x"),
            ]
    return policies, objects


def rows(results):
    return {
        (e["policy"], e["resource"]["namespace"], e["resource"]["name"], *outcome)
        for e in results
        for outcome in [(e["rule"], e["result"], e["message"])]
    }


@pytest.mark.parametrize("seed", range(2))
def test_cached_and_uncached_scans_are_equal(on_each_database, seed):
    rng, installation = random.Random(seed), on_each_database
    slots = choices()
    policies, objects = state = [{key: rng.choice(each[key]) for key in each} for each in slots]
    expected = set()
    for _ in range(STEPS):
        for side in rng.choices([0, 1, 1], k=rng.randrange(4)):
            key = rng.choice(list(slots[side]))
            state[side][key] = rng.choice(slots[side][key])
        names = [name for name in policies if name != "exception"]
        names = rng.sample(names, rng.choice([1, 2, 4, 4]))
        namespace = rng.choice(["", "", *NAMESPACES])
        documents = [policies[name] for name in (*names, "exception") if policies[name]]
        present = list(filter(None, objects.values()))

        # Each Pod by itself, so that it takes nothing from a sibling either.
        others = [each for each in present if each["kind"] != "Pod"]
        fresh = {
            row
            for each in present
            if each["kind"] == "Pod" and namespace in ("", each["metadata"]["namespace"])
            for row in rows(scan(documents, each, *others))
        }
        done = installation.run_on(present, documents, "-n", namespace, "-o", "json")
        assert rows(done.json["results"]) == fresh

        untouched = {
            row for row in expected if row[0] not in names or namespace not in ("", row[1])
        }
        expected = untouched | fresh
        assert sorted(map(tuple, installation.rows(STORED))) == sorted(expected)
