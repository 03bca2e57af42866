import pytest

from tests.support.samples import cel_policy, classic, config_map, matching, pod


def test_compare_finds_where_a_rewrite_is_more_lenient(site):
    site.write("new.yaml", cel_policy("require-team", "has(object.metadata.labels)"))
    site.write("pods.yaml", pod("cart", team="checkout"), pod("legacy"), pod("slips", tier="a"))
    done = site.run("compare", "policy.yaml", "--with", "new.yaml", "-r", "pods.yaml", "-o", "json")
    assert done.status == 1
    assert [each["resource"]["name"] for each in done.json["disagreements"]] == ["slips"]
    assert (
        site.run("compare", "policy.yaml", "--with", "policy.yaml", "-r", "pods.yaml").status == 0
    )


def needs(label, kind="Pod"):
    pattern = {"metadata": {"labels": {label: "?*"}}}
    return {"name": f"has-{label}", "match": matching(kind), "validate": {"pattern": pattern}}


def in_cel(*expressions, name="labels", plural="pods"):
    checks = [{"expression": each} for each in expressions]
    return cel_policy(name, "", plural, validations=checks)


TEAM, TIER = (f"has(object.metadata.labels.{each})" for each in ("team", "tier"))
ONE_RULE = classic("labels", needs("team"))
TWO_RULES = classic("labels", needs("team"), needs("tier"))
GOOD = [pod("cart", team="a", tier="b"), config_map("flags", "default", tier="b")]
LACKS_BOTH = pod("legacy", app="a")


@pytest.fixture
def compare(local):
    def run(old, new, objects, *options):
        old, new = local.write("old.yaml", *old), local.write("new.yaml", *new)
        return local.run(
            "compare", old, "--with", new, "-r", local.write("o.yaml", *objects), *options
        )

    return run


@pytest.mark.parametrize(
    ("old", "new", "objects", "status", "cause"),
    [
        ([ONE_RULE], [in_cel(TEAM, plural="services")], GOOD, 1, "new policy judged no object"),
        (
            [ONE_RULE, classic("tiers", needs("tier"))],
            [in_cel(TEAM)],
            GOOD,
            1,
            "tiers: the new set has no policy",
        ),
        (
            [classic("labels", needs("team"), needs("tier", "ConfigMap"))],
            [in_cel(TEAM, "true")],
            GOOD,
            1,
            "rule has-tier judged 1 ConfigMap",
        ),
        ([TWO_RULES], [ONE_RULE], GOOD, 1, "no object shows that it still checks has-tier"),
        ([TWO_RULES], [in_cel(TEAM)], [*GOOD, LACKS_BOTH], 1, "still checks has-team, has-tier"),
        ([in_cel(TEAM, TIER)], [in_cel(TEAM)], GOOD, 1, f"still checks {TIER}"),
        ([ONE_RULE], [in_cel(TEAM)], GOOD[1:], 3, "labels: neither version judged any object"),
        ([ONE_RULE], [in_cel(TEAM, name="renamed")], GOOD, 3, "no policy has the same name"),
        (
            [in_cel("object.no.such")],
            [in_cel("object.no.such")],
            GOOD,
            3,
            "both versions erred on 1 object",
        ),
    ],
)
def test_what_was_lost_or_not_compared_is_said_in_each_format(
    compare, old, new, objects, status, cause
):
    table, document = compare(old, new, objects), compare(old, new, objects, "-o", "json")
    assert (table.status, document.status) == (status, status)
    assert cause in table.stdout
    assert "the sets agree" not in table.stdout
    assert cause in " ".join(document.json["dropped"] + document.json["gaps"])


@pytest.mark.parametrize(
    ("new", "objects"),
    [
        pytest.param([in_cel(TEAM, TIER)], [*GOOD, LACKS_BOTH], id="a-validation-for-each-rule"),
        pytest.param(
            [in_cel(f"{TEAM} && {TIER}")],
            [pod("a", team="a"), pod("b", tier="b")],
            id="merged-and-shown",
        ),
        pytest.param([TWO_RULES, in_cel("false", name="added")], GOOD, id="a-further-policy"),
    ],
)
def test_a_faithful_migration_is_clean(compare, new, objects):
    done = compare([TWO_RULES], new, objects)
    assert done.status == 0, done.stdout
    assert "the sets agree" in done.stdout
