import json

import pytest

from backscan import api
from backscan.files.yaml_text import dump_yaml
from tests.support.evaluation import compiled
from tests.support.samples import (
    cel_policy,
    classic,
    condition,
    deployment,
    matching,
    owned,
    pod,
    require_label,
)

AUTOGEN = {"pod-policies.kyverno.io/autogen-controllers": "Deployment"}
UNPRIVILEGED = {"spec": {"containers": [{"=(securityContext)": {"=(privileged)": False}}]}}
DENIED = {"conditions": condition("{{ element.securityContext.privileged || `false` }}")}
FORMS = {
    "pattern": {"pattern": UNPRIVILEGED},
    "deny": {"foreach": [{"list": "request.object.spec.containers", "deny": DENIED}]},
    "pod-security": {"podSecurity": {"level": "baseline", "version": "latest"}},
}
POLICIES = [
    *(
        classic(name, {"name": "r", "match": matching("Pod"), "validate": e}, annotations=AUTOGEN)
        for name, e in FORMS.items()
    ),
    cel_policy(
        "cel",
        "object.spec.containers.all(c, !c.?securityContext.?privileged.orValue(false))",
        autogen={"podControllers": {"controllers": ["deployments"]}},
    ),
]
NAMES = {*FORMS, "cel"}


def containers(*names):
    """Those whose names start with `root` are privileged."""
    return [
        {"name": name, "image": "shop/cart:1", "securityContext": {"privileged": "root" in name}}
        for name in names
    ]


def cart(*names):
    workload = deployment("cart")
    workload["spec"]["template"]["spec"]["containers"] = containers(*names)
    return workload


def replica(workload, revision):
    labels = {"pod-template-hash": revision}
    made = pod(f"{workload}-{revision}-x", spec={"containers": containers("root")}, **labels)
    return owned(made, "ReplicaSet", f"{workload}-{revision}")


def scan(site, *objects, options=("-o", "json")):
    site.write("policies.yaml", *POLICIES)
    site.write("app.yaml", *objects)
    return site.run("scan", "policies.yaml", "-r", "app.yaml", *options)


def test_only_what_is_new_fails(site):
    site.write("baseline.json", scan(site, cart("root"), replica("till", "a1")).stdout)
    options = "--baseline", "baseline.json"

    same = scan(site, cart("proxy", "root"), replica("till", "b2"), options=options)
    assert same.status == 0
    assert "8 findings are in the baseline" in same.stdout

    objects = cart("root", "root-too"), replica("till", "b2"), replica("till-api", "b2")
    worse = scan(site, *objects, options=(*options, "-o", "json"))
    new = {
        (each["resource"]["name"], each["policy"])
        for each in worse.json["results"]
        if each["properties"]["baseline"] == "new"
    }
    assert (worse.status, worse.json["summary"]["fail"]) == (1, 12)
    assert new == {(name, policy) for name in ("cart", "till-api-b2-x") for policy in NAMES}


def test_a_baseline_never_hides_an_error_and_must_be_of_a_whole_scan(site):
    site.write("policy.yaml", cel_policy("broken", "object.missing == 1"))
    arguments = "scan", "policy.yaml", "-r", "pods.yaml"
    document = site.run(*arguments, "-o", "json").json
    for status, text in [
        (1, json.dumps(document)),
        (2, json.dumps(document | {"gaps": ["pods were forbidden"]})),
        (2, json.dumps({"results": document["results"]})),
        (2, ""),
    ]:
        site.write("baseline.json", text)
        assert site.run(*arguments, "--baseline", "baseline.json").status == status


def test_objects_that_differ_only_in_their_containers_names_are_told_apart():
    pods = [pod(e, spec={"containers": containers("app", f"root-{e}")}) for e in ("a", "b")]
    results = api.scan(api.Policies(compiled(POLICIES[-1])), pods)
    assert [each["properties"]["violations"] for each in results] == [
        f"/spec/containers/1/ (container root-{each})" for each in ("a", "b")
    ]


def places(done):
    return {
        (place["artifactLocation"]["uri"], place["region"]["startLine"])
        for result in done.json["runs"][0]["results"]
        for place in [result["locations"][0]["physicalLocation"]]
    }


def line_of(text, words):
    return text[: text.index(words)].count("\n") + 1


def test_sarif_points_at_the_offending_line(site):
    listed = {"kind": "List", "items": [cart("app", "root"), deployment("fine")]}
    texts = {
        "list.yaml": "# Ours.\n" + dump_yaml(listed),
        "one.json": json.dumps(pod(spec={"containers": containers("root")}), indent="\t"),
    }
    site.write("policies.yaml", *POLICIES)
    for name, text in texts.items():
        site.write(f"app/{name}", text)
    done = site.run("scan", "policies.yaml", "-r", site.folder / "app", "-o", "sarif")
    assert places(done) == {(f"app/{name}", line_of(e, ": true")) for name, e in texts.items()}


def test_sarif_follows_helms_comments_to_the_template(site):
    rendered = dump_yaml(cart("root"))
    template = "{{- if .Values.on }}\n" + rendered.replace("d: true", "d: {{ .Values.root }}")
    site.write("policies.yaml", *POLICIES)
    site.write("charts/shop/templates/cart.yaml", template)
    piped = f"---\n# Source: shop/templates/cart.yaml\n{rendered}"
    done = site.run("scan", "policies.yaml", "-r", "-", "-o", "sarif", stdin=piped)
    assert places(done) == {("charts/shop/templates/cart.yaml", line_of(template, "privileged"))}


@pytest.fixture
def library(site):
    site.write("library/basic/all.yaml", require_label("team"), require_label("tier"))
    site.write(
        "library/strict/all.yaml", *(require_label(e, severity="high") for e in ("team", "tier"))
    )
    return lambda *options: site.run("scan", "library", "-r", "pods.yaml", *options)


def test_every_duplicate_is_reported_with_the_way_to_choose(library):
    done = library()
    assert done.status == 2
    for name in ("team", "tier"):
        assert f"require-{name} is defined differently at library/basic/all.yaml:" in done.stderr
    assert "--exclude-policy" in done.stderr
    assert "no policy has the name or path 'strikt'" in library("--policy", "strikt").stderr


def test_policies_are_chosen_by_name_or_path_and_given_a_severity(library):
    choice = "--policy", "library/strict/", "--exclude-policy", "*-tier"
    done = library(*choice, "--set-severity", "require-team=low", "--fail-on", "high", "-o", "json")
    assert done.status == 0
    assert {(e["policy"], e["severity"]) for e in done.json["results"]} == {("require-team", "low")}
