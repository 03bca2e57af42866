from tests.support.samples import cel_policy, pod


def test_compare_finds_where_a_rewrite_is_more_lenient(site):
    site.write("new.yaml", cel_policy("require-team", "has(object.metadata.labels)"))
    site.write("pods.yaml", pod("cart", team="checkout"), pod("legacy"), pod("slips", tier="a"))
    done = site.run("compare", "policy.yaml", "--with", "new.yaml", "-r", "pods.yaml", "-o", "json")
    assert done.status == 1
    assert [each["resource"]["name"] for each in done.json["disagreements"]] == ["slips"]
    assert (
        site.run("compare", "policy.yaml", "--with", "policy.yaml", "-r", "pods.yaml").status == 0
    )
