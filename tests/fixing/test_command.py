import subprocess

import pytest

from tests.support.samples import OWNER, classic, config_map, matching, pod, resource

POD = """\
# The cart.
apiVersion: v1
kind: Pod
metadata:
  name: cart  # no namespace
spec:
  containers:
    - {name: app, image: 'shop/cart:1.4', args: [-v, -x]}
"""
FIXED_POD = POD.replace("spec:", "  labels:\n    owner: platform\nspec:")
SECRET = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n"


def mutating(patch=OWNER, kind="Pod", **fields):
    rule = {"name": "set", "match": matching(kind), "mutate": {"patchStrategicMerge": patch}}
    return classic(f"set-{kind.lower()}", rule | fields)


@pytest.fixture
def site(local):
    local.write("policy.yaml", mutating())
    local.write("app/pod.yaml", POD)
    return local


def text_of(site, name="app/pod.yaml"):
    return (site.folder / name).read_text()


def git_apply(site, patch):
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=site.folder, check=True)


def test_the_diff_applies_and_a_second_run_finds_nothing(site):
    done = site.run("fix", "policy.yaml", "-r", site.folder / "app")
    assert (done.status, text_of(site)) == (0, POD)
    git_apply(site, done.stdout)
    assert text_of(site) == FIXED_POD
    again = site.run("fix", "policy.yaml", "-r", "app")
    assert (again.status, again.stdout) == (0, "")


def test_writing_keeps_links_and_modes(site):
    (site.folder / "app/pod.yaml").chmod(0o640)
    (site.folder / "link.yaml").symlink_to("app/pod.yaml")
    done = site.run("fix", "policy.yaml", "-r", "link.yaml", "--write")
    assert (done.status, done.stdout, text_of(site)) == (0, "", FIXED_POD)
    assert (site.folder / "link.yaml").is_symlink()
    (only,) = (site.folder / "app").iterdir()
    assert only.stat().st_mode & 0o777 == 0o640


def test_what_cannot_be_edited_is_named_and_the_rest_is_fixed(site, binaries):
    site.environment["PATH"] = str(binaries)
    site.write("app/chart/Chart.yaml", "name: shop")
    site.write("app/chart/templates/pod.yaml", POD.replace("1.4", "{{ .Values.tag }}"))
    site.write("app/raw.yaml", "metadata:\n  {{- include 'x' . }}\n")
    site.write("app/base/kustomization.yaml", "resources: [pod.yaml]")
    site.write("app/base/pod.yaml", POD.replace("cart ", "till "))
    site.write("app/prod/kustomization.yaml", "resources: [pod.yaml]\nnamePrefix: prod-")
    site.write("app/prod/pod.yaml", POD)
    done = site.run("fix", "policy.yaml", "-r", "app", "--write")
    assert (done.status, text_of(site), text_of(site, "app/prod/pod.yaml")) == (3, FIXED_POD, POD)
    assert "owner: platform" in text_of(site, "app/base/pod.yaml")
    assert "app/chart/templates/pod.yaml: it is a template" in done.stderr
    assert "app/raw.yaml:2: it is a template" in done.stderr
    assert "prod-cart is not fixed: it is the output of app/prod/kustomization.yaml" in done.stderr


def test_dropping_data_has_to_be_allowed(site):
    site.write("policy.yaml", mutating({"spec": {"containers": [{"name": "app", "args": ["-q"]}]}}))
    held = site.run("fix", "policy.yaml", "-r", "app", "--write")
    assert (held.status, text_of(site)) == (3, POD)
    assert "pass --allow drops-data" in held.stderr
    site.run("fix", "policy.yaml", "-r", "app", "--write", "--allow", "drops-data")
    assert text_of(site) == POD.replace("-v, -x", "-q")


def test_a_change_that_never_settles_is_left(site):
    labels = {"count": "x{{ request.object.metadata.labels.count || '' }}"}
    site.write("policy.yaml", mutating({"metadata": {"labels": labels}}))
    done = site.run("fix", "policy.yaml", "-r", "app")
    assert (done.status, done.stdout) == (3, "")
    assert "a second pass would change it again" in done.stderr


def test_a_secrets_values_are_neither_shown_nor_masked(site):
    site.write("secret.yaml", SECRET)
    site.write("policy.yaml", mutating(kind="Secret"))
    labelled = site.run("fix", "policy.yaml", "-r", "secret.yaml")
    assert "hunter2" not in labelled.stdout
    git_apply(site, labelled.stdout)
    site.write("policy.yaml", mutating({"stringData": {"user": "shop"}}, "Secret"))
    refused = site.run("fix", "policy.yaml", "-r", "secret.yaml")
    assert (refused.status, refused.stdout) == (3, "")
    assert site.run("fix", "policy.yaml", "-r", "secret.yaml", "--write").status == 0
    labels = "  labels:\n    owner: platform\nstringData"
    assert text_of(site, "secret.yaml") == SECRET.replace("stringData", labels) + "  user: shop\n"


def test_a_secrets_values_reach_no_other_file(site):
    call = {"urlPath": "/api/v1/namespaces/default/secrets/db", "jmesPath": "stringData.password"}
    context, patch = [{"name": "word", "apiCall": call}], {"data": {"copy": "{{ word }}"}}
    site.write(
        "policy.yaml", *(mutating(patch, e, context=context) for e in ("ConfigMap", "Secret"))
    )
    site.write("app/secret.yaml", SECRET)
    site.write("app/other.yaml", config_map("settings"), resource("v1", "Secret", "api"), pod("x"))
    done = site.run("fix", "policy.yaml", "-r", "app", "--write")
    assert done.status == 3
    assert done.stderr.count("may copy a Secret's values") == 3
    assert "copy:" not in text_of(site, "app/other.yaml")
    assert "hunter2" not in done.stderr
