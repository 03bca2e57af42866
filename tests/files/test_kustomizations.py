from pathlib import Path

import pytest

from backscan.errors import InputError
from backscan.files.resources import read_manifests
from backscan.files.yaml_text import dump_yaml
from tests.support.samples import pod

PATCH = "apiVersion: v1\nkind: Pod\nmetadata: {name: cart, namespace: shop}\nspec: {hostPID: true}"
OVERLAY = "resources: [../base]\nnamePrefix: prod-\npatches: [{path: patch.yaml}]"


@pytest.fixture
def write(tmp_path, monkeypatch, binaries):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(binaries))

    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)

    write("base/Kustomization", "resources: [pod.yaml]")
    write("base/pod.yaml", "# The cart.\n" + dump_yaml(pod()))
    write("--prod $(x)/kustomization.yaml", OVERLAY)
    write("--prod $(x)/patch.yaml", PATCH)
    return write


@pytest.mark.parametrize("path", [".", "--prod $(x)", "--prod $(x)/kustomization.yaml"])
def test_an_overlay_is_built_and_its_parts_are_not_judged(write, path):
    (built,) = read_manifests([Path(path)], [])
    assert (built.name, built.file, built.line) == ("prod-cart", "base/pod.yaml", 2)
    assert b'"hostPID":true' in built.json()


def test_files_beside_it_are_read_and_unused_ones_in_it_are_listed(write):
    write("loose.yaml", dump_yaml(pod("loose")))
    write("base/old.yaml", dump_yaml(pod("old")))
    passed_over = []
    assert {each.name for each in read_manifests([Path()], passed_over)} == {"prod-cart", "loose"}
    assert passed_over == ["base/old.yaml: a file that its kustomization does not use"]


def test_overlays_that_disagree_on_an_object_are_refused(write):
    write("test/kustomization.yaml", "resources: [../base]\nnamePrefix: prod-")
    with pytest.raises(InputError, match="one overlay at a time"):
        read_manifests([Path()], [])


def test_without_a_builder_it_is_refused(write, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="neither kustomize nor kubectl"):
        read_manifests([Path("base")], [])


@pytest.mark.parametrize(
    "base",
    [
        "resources: [{url}/pod.yaml]",
        "Resources: [{url}/shop.git//base]",
        "patches: [{{path: '{url}/patch.yaml'}}]",
        "configMapGenerator: [{{name: a, files: [key={url}/a]}}]",
        "transformers: [settings.yaml]",
        "transformers:\n- |\n  kind: PatchTransformer\n  path: {url}/patch.yaml",
    ],
)
def test_nothing_remote_is_fetched(write, echo, base):
    write("base/Kustomization", base.format(url=echo.url))
    write("base/settings.yaml", f"kind: PatchTransformer\npath: {echo.url}/patch.yaml")
    with pytest.raises(InputError, match="names something remote"):
        read_manifests([Path("--prod $(x)")], [])


def test_what_is_not_here_is_left_to_no_builder(write):
    write("base/Kustomization", "resources: [gone.yaml]")
    with pytest.raises(
        InputError, match=r"resources: names gone\.yaml, which is no file or folder"
    ):
        read_manifests([Path("base")], [])


def test_no_plugin_runs(write):
    function = "exec: {path: ./plugin}"
    metadata = {"name": "a", "annotations": {"config.kubernetes.io/function": function}}
    write("base/Kustomization", "generators: [settings.yaml]")
    write(
        "base/settings.yaml", dump_yaml({"apiVersion": "a.b/v1", "kind": "A", "metadata": metadata})
    )
    write("base/plugin", f"#!/bin/sh\n: > {Path.cwd()}/ran\n")
    Path("base/plugin").chmod(0o755)
    with pytest.raises(InputError, match="with plugins and Helm charts off"):
        read_manifests([Path("base")], [])
    assert not Path("ran").exists()


def test_a_failed_build_quotes_no_secret(write):
    write("base/Kustomization", "secretGenerator: [{name: a, literals: [hunter2]}]")
    with pytest.raises(InputError, match="could not be built") as raised:
        read_manifests([Path("base")], [])
    assert "hunter2" not in str(raised.value)
