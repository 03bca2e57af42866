import json

import yaml

from tests.support.converting import classic, workload

OWNED = "validate: {pattern: {metadata: {labels: {team: '?*'}}}}"
LABELLED = "mutate: {patchStrategicMerge: {metadata: {labels: {tier: gold}}}}"


def test_a_proven_conversion_compares_equal_until_it_is_edited(local, tmp_path):
    local.write("classic.yaml", classic(OWNED, LABELLED))
    local.write("pods.yaml", workload("Pod", "cart", labels={"team": "cart"}))
    folder = tmp_path / "cel"

    done = local.run("convert", "classic.yaml", "-r", "pods.yaml", "--to", str(folder))
    assert (done.status, done.stdout) == (0, "")
    assert "agrees: shop/r0: 1 object (0 failed or changed) and" in done.stderr

    compare = "compare", "classic.yaml", "--with", str(folder), "-r", "pods.yaml", "-o", "json"
    done = local.run(*compare)
    assert done.status == 0
    assert json.loads(done.stdout)["rules"] == [
        {"policy": "shop", "rule": "r0", "judged": 1, "affected": 0},
        {"policy": "shop", "rule": "r1", "judged": 1, "affected": 1},
    ]

    file = folder / "shop.yaml"
    file.write_text(file.read_text().replace("gold", "silver").replace("?team", "?owner"))
    found = json.loads(local.run(*compare).stdout)
    assert [each["new"]["rule"] for each in found["disagreements"]] == ["r0"]
    assert [each["difference"] for each in found["planDifferences"]] == [
        "the results differ at /metadata/labels/tier"
    ]

    done = local.run("convert", "classic.yaml", "--to", str(folder))
    assert done.status == 2
    assert "would be overwritten" in done.stderr
    assert "silver" in file.read_text()


def test_a_custom_kind_needs_its_definition_and_a_refuted_policy_is_not_written(local):
    local.write(
        "classic.yaml", classic("validate: {pattern: {spec: {size: big}}}", kinds=["Goose"])
    )
    names = {"kind": "Goose", "plural": "geese"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "geese.farm.example"},
        "spec": {"group": "farm.example", "names": names, "versions": [{"name": "v1"}]},
    }
    goose = {"apiVersion": "farm.example/v1", "kind": "Goose", "metadata": {"name": "grey"}}
    local.write("crd.yaml", definition)
    local.write("geese.yaml", definition, goose | {"spec": {"size": ["big"]}})

    done = local.run("convert", "classic.yaml")
    assert (done.status, done.stdout) == (1, "")
    assert "kinds[0]: the plural of Goose is not known" in done.stderr

    spec = yaml.safe_load(local.run("convert", "classic.yaml", "crd.yaml").stdout)["spec"]
    assert spec["matchConstraints"]["resourceRules"][0]["resources"] == ["geese"]

    done = local.run("convert", "classic.yaml", "-r", "geese.yaml")
    assert (done.status, done.stdout) == (1, "")
    assert "differs: shop: Goose default/grey: classic pass" in done.stderr
