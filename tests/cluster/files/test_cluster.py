import json

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.errors import InputError
from backscan.files.yaml_text import dump_yaml
from backscan.objects import Ref, ref_of
from tests.support.kinds import PODS
from tests.support.samples import definition


def manifest(kind="Pod", api_version="v1", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"} | metadata}


def mouse_definition(scope):
    schema = {"properties": {"spec": {"type": "array", "x-kubernetes-list-type": "set"}}}
    return definition("example.com/v1", "Mouse", "mice", scope, schema)


def listed(cluster, namespace=""):
    pages = (page for each in cluster.catalog().types for page in cluster.pages(each, namespace))
    return [json.loads(text) for page in pages for text in page]


@pytest.fixture(params=["yaml", "json", "large json"])
def load(request, tmp_path):
    """Loads a list whose first item is on line 2, and each further one on the next line."""

    def loaded(*items, kind="List"):
        texts = [each if isinstance(each, str) else json.dumps(each) for each in items]
        head = f'"apiVersion": "v1", "kind": "{kind}", "items": [\n'
        text = "{" + head + ",\n".join(texts) + "]}"
        text = {"yaml": f"--- {text}", "json": text, "large json": text + " " * 2**19}
        (tmp_path / "input").write_bytes(text[request.param].encode(errors="surrogateescape"))
        return FileCluster.load([tmp_path / "input"])

    return loaded


@pytest.mark.parametrize(
    ("given", "namespace"),
    [
        pytest.param([manifest()], "default", id="namespaced"),
        pytest.param([manifest(namespace=None)], "default", id="null"),
        pytest.param([manifest(namespace="shop")], "shop", id="kept"),
        pytest.param([manifest("Node", namespace="shop")], None, id="cluster-scoped"),
        pytest.param([manifest("CronJob", "batch/v1beta1")], "default", id="removed-version"),
        pytest.param([manifest("Ingress", "extensions/v1beta1")], "default", id="removed-group"),
        pytest.param([manifest("Mouse", "example.com/v1")], None, id="unknown"),
        pytest.param([manifest("Mouse", "example.com/v1", namespace="shop")], "shop"),
        pytest.param(
            [manifest("Mouse", "example.com/v1"), mouse_definition("Namespaced")], "default"
        ),
        pytest.param(
            [manifest("Mouse", "example.com/v2", namespace="x"), mouse_definition("Cluster")], None
        ),
    ],
)
def test_namespaces_are_settled_as_a_server_would(load, given, namespace):
    [found] = [each for each in listed(load(*given)) if each["kind"] == given[0]["kind"]]
    assert found["metadata"].get("namespace") == namespace


def test_objects_gain_their_kind_and_lose_managed_fields(load):
    metadata = {"name": "a", "namespace": "shop", "labels": {"city": "Zürich"}}
    item = {"metadata": metadata | {"managedFields": [{}]}, "spec": {"a": [1]}}
    assert listed(load(item, kind="PodList")) == [manifest(**metadata) | {"spec": {"a": [1]}}]
    assert listed(load(manifest() | item)) == [manifest(**metadata) | {"spec": {"a": [1]}}]


def test_generated_names_tell_objects_apart(load):
    hook = manifest(name=None, generateName="hook-")
    assert [ref_of(each).name for each in listed(load(hook, hook))] == ["hook-00001", "hook-00002"]


def test_names_are_settled_and_found_across_spooled_blocks(load, monkeypatch):
    monkeypatch.setattr("backscan.spool._MEMORY_BYTES", 0)
    pods = [manifest(name=f"p{n}", namespace=f"team-{n // 70}") for n in range(700)]
    pods[5:5] = [manifest(name="", generateName="job-"), manifest(name="homeless")]
    cluster = load(*pods, manifest(name="", generateName="job-"))

    def names(objects):
        return [each["metadata"]["name"] for each in objects]

    assert names(listed(cluster, "default")) == ["job-00001", "homeless", "job-00002"]
    assert names(listed(cluster, "team-3")) == [f"p{n}" for n in range(210, 280)]
    assert names(cluster.objects(PODS, "default")) == ["homeless", "job-00001", "job-00002"]
    assert cluster.origin(Ref("v1", "Pod", "team-4", "p300"))[1] == 304
    with pytest.raises(
        InputError, match=r"input:704: Pod default/homeless is given twice.*input:8"
    ):
        load(*pods, manifest(name="homeless", namespace="default"))


def test_the_origin_is_a_file_and_line(load, tmp_path):
    cluster = load(manifest(), {"kind": "List", "items": [manifest(name="b")]}, manifest(name="c"))
    origins = [cluster.origin(Ref("v1", "Pod", "default", name)) for name in "abcd"]
    assert origins == [*((str(tmp_path / "input"), line) for line in (2, 3, 4)), None]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (manifest(namespace="default"), r"Pod default/a is given twice, first at .*input:2"),
        (manifest("Pod", "v2"), "given twice"),
        (manifest(name=7), "metadata.name: must be text; put it in quotes"),
        (manifest(name=""), "metadata.name: is missing"),
        (manifest(namespace=False), "metadata.namespace: must be text"),
        (manifest(labels=["a"]), "metadata.labels: must be a mapping"),
        (
            manifest(name="app-{{ .Release.Name }}"),
            "metadata.name: looks like an unrendered template",
        ),
        (manifest() | {"metadata": "a"}, "metadata: must be a mapping"),
        (manifest(kind=None), "kind: is missing"),
        (manifest(kind="Pod."), "kind: must be one word"),
        (manifest(api_version=1), "apiVersion: must be text"),
        (manifest(api_version="/v1"), "apiVersion: must look like"),
        ([1], "is not a Kubernetes object"),
    ],
)
def test_an_object_that_cannot_be_named_is_refused(load, item, message):
    with pytest.raises(InputError, match=f"input:3: .*{message}"):
        load(manifest(), item)


@pytest.mark.parametrize(
    ("spec", "message"), [('"\udce9"', "UTF-8"), ("[" * 200 + "]" * 200, "nested more than")]
)
def test_an_object_that_could_not_be_decoded_later_is_refused(load, spec, message):
    with pytest.raises(InputError, match=message):
        load(json.dumps(manifest() | {"spec": 0}).replace("0", spec))


def test_large_lists_can_follow_one_another(tmp_path):
    lists = [{"apiVersion": "v1", "kind": f"{kind}List"} for kind in ("Pod", "Service")]
    texts = [json.dumps(each | {"items": [{"metadata": {"name": "a"}}]}) for each in lists]
    (tmp_path / "input").write_text(("\n" + " " * 2**19).join(texts))
    cluster = FileCluster.load([tmp_path / "input"])
    assert {each["kind"] for each in listed(cluster)} == {"Pod", "Service"}
    assert cluster.origin(Ref("v1", "Service", "default", "a"))[1] == 2


def test_an_empty_list_is_an_empty_cluster(load):
    assert listed(load()) == []


@pytest.mark.parametrize("files", [{}, {"a.yaml": ""}, {"values.yaml": "replicas: 2"}])
def test_blank_input_is_an_error(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="holds no Kubernetes objects"):
        FileCluster.load([tmp_path])


def test_other_yaml_is_passed_over_in_a_folder_and_refused_by_name(tmp_path):
    (tmp_path / "pod.yaml").write_text(dump_yaml(manifest()))
    (tmp_path / "values.yaml").write_text("replicas: 2")
    cluster = FileCluster.load([tmp_path])
    assert cluster.passed_over == [f"{tmp_path}/values.yaml:1: not a Kubernetes object"]
    with pytest.raises(InputError, match=r"values\.yaml:1: apiVersion: is missing"):
        FileCluster.load([tmp_path / "values.yaml"])


def test_a_kind_in_the_wrong_case_is_pointed_out_and_hides_nothing(load):
    cluster = load(manifest(), manifest("pod"))
    assert "input:3: the core API group has no kind pod, so rules for Pod" in cluster.gaps[0]
    assert cluster.catalog().for_plural("v1", "pods").kind == "Pod"


@pytest.mark.parametrize(
    ("api_version", "kind", "note"),
    [
        ("apps/v1", "Deploymnet", "so rules for Deployment do not see it"),
        ("apps/v1", "Quux", "apps has no kind Quux"),
        ("apps/v1beta2", "Deployment", None),
        ("example.com/v1", "Deploymnet", None),
    ],
)
def test_a_kind_that_its_built_in_group_lacks_is_pointed_out(load, api_version, kind, note):
    cluster = load(manifest(kind, api_version))
    notes = cluster.notes + cluster.gaps
    assert bool(cluster.gaps) == ("do not see it" in (note or ""))
    assert [each.endswith(note) for each in notes] == ([True] if note else [])


def test_pages_keep_to_one_version_and_look_ups_do_not():
    old = manifest("CronJob", "batch/v1beta1", name="a", namespace="shop")
    new = manifest("CronJob", "batch/v1", name="b", namespace="shop")
    cluster = FileCluster.of([new, old])
    cron_jobs = cluster.catalog().for_kind("batch/v1", "CronJob")
    assert [json.loads(text) for page in cluster.pages(cron_jobs) for text in page] == [new]
    assert cluster.objects(cron_jobs) == [old, new]
    assert cluster.get(cron_jobs, "shop", "a") == old
    assert cluster.objects(cron_jobs, "other") == listed(cluster, "other") == []


def test_every_object_is_on_exactly_one_page():
    names = [f"p{number}" for number in range(1001)]
    cluster = FileCluster.of(manifest(name=name) for name in names)
    assert [ref_of(each).name for each in listed(cluster)] == names


def test_a_definition_gives_the_plural_and_the_shape():
    cluster = FileCluster.of(
        [mouse_definition("Namespaced"), mouse_definition("") | manifest(name="b")]
    )
    mice = cluster.catalog().for_plural("example.com/v1", "mice")
    assert cluster.shape(mice).child("spec").list_type == "set"
    pods = cluster.catalog().for_kind("v1", "Pod")
    assert cluster.shape(pods).child("spec").child("containers").merge_key == "name"


@pytest.mark.parametrize(
    ("kind", "plural"), [("Mesh", "meshes"), ("Gateway", "gateways"), ("Policy", "policies")]
)
def test_an_undefined_kind_gets_an_english_plural(kind, plural):
    catalog = FileCluster.of([manifest(kind, "example.com/v1")]).catalog()
    assert catalog.for_kind("example.com/v1", kind).plural == plural


def test_given_objects_are_not_modified():
    pod = manifest(managedFields=[])
    assert listed(FileCluster.of([pod])) == [manifest(namespace="default")]
    assert pod == manifest(managedFields=[])


def test_a_bad_given_object_is_told_by_its_position():
    with pytest.raises(InputError, match="object 2: apiVersion: is missing"):
        FileCluster.of([manifest(), {}])
    with pytest.raises(InputError, match="object 1 has a value that is not JSON"):
        FileCluster.of([manifest() | {"spec": object()}])
