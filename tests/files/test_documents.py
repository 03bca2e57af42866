import io
import json
import os
import sys
from pathlib import Path

import pytest

from backscan.errors import InputError
from backscan.files.documents import read_documents

NOBODY = 65534


def manifest(name):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def names(*paths):
    return [each.body["metadata"]["name"] for each in read_documents(paths).documents]


def test_folders_are_read_at_any_depth_in_any_letter_case(tmp_path):
    as_json = json.dumps({"metadata": {"name": "c"}})
    files = {"a.YAML": manifest("a"), "x/y/b.Yml": manifest("b"), "z.yaml/c.JSON": as_json}
    write(tmp_path, files | {"README.md": "# not: [yaml"})
    assert names(tmp_path) == ["a", "b", "c"]
    assert read_documents([tmp_path]).passed_over == []


def test_a_named_file_is_read_once_whatever_it_is_called(tmp_path):
    write(tmp_path, {"a.yaml": manifest("a"), "b.yaml": manifest("b"), ".c.txt": manifest("c")})
    documents = read_documents([tmp_path, tmp_path / "a.yaml", tmp_path / ".c.txt"]).documents
    assert [(Path(each.file).name, each.named) for each in documents] == [
        ("a.yaml", True),
        ("b.yaml", False),
        (".c.txt", True),
    ]


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(manifest("a").encode("utf-16"))))
    [document] = read_documents([Path("-")]).documents
    assert (document.body["metadata"], document.place) == ({"name": "a"}, "<stdin>:1")


def test_a_pipe_can_be_named():
    reader, writer = os.pipe()
    with os.fdopen(writer, "w") as stream:
        stream.write(manifest("a"))
    with os.fdopen(reader):
        assert names(Path(f"/dev/fd/{reader}")) == ["a"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("text", [manifest("grüß"), '{\n"metadata": {"name": "grüß"}\n}\n'])
def test_files_saved_on_windows(tmp_path, encoding, text):
    write(tmp_path, {"a": text.replace("\n", "\r\n").encode(encoding)})
    assert names(tmp_path / "a") == ["grüß"]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        pytest.param(f"---\n# empty\n---\n{manifest('a')}---\n{manifest('b')}", [4, 9], id="helm"),
        pytest.param(f"\ufeff{manifest('a')}---\n\ufeff{manifest('b')}", [1, 6], id="joined"),
        pytest.param("items:\n- metadata: {name: a}\n-\n- metadata: {name: b}\nkind: List", [2, 4]),
        pytest.param(
            '{"kind": "List", "items": [\n{"metadata": {"name": "a"}},\n\n'
            '{"metadata": {"name": "b"}}]}',
            [2, 4],
            id="json-list",
        ),
        pytest.param(
            '{"metadata":\n{"name": "a"}}\n{"metadata": {"name": "b"}}\n', [1, 3], id="jq"
        ),
        pytest.param('[{"metadata": {"name": "a"}},\n{"metadata": {"name": "b"}}]', [1, 2]),
        pytest.param('{"metadata": {"name": "a"}}\n---\n{"metadata": {"name": "b"}}', [1, 3]),
        pytest.param(
            "{kind: List, items: [{metadata: {name: a}},\n{metadata: {name: b}}]}", [1, 2]
        ),
        pytest.param(
            "kind: List\nitems:\n- {kind: PodList, items: [metadata: {name: a}]}\n"
            "- metadata: {name: b}",
            [3, 4],
            id="nested-list",
        ),
    ],
)
def test_each_object_comes_with_its_line(tmp_path, text, lines):
    write(tmp_path, {"a": text})
    assert names(tmp_path / "a") == ["a", "b"]
    assert [each.line for each in read_documents([tmp_path / "a"]).documents] == lines


def test_a_typed_list_gives_its_items_their_kind(tmp_path):
    write(tmp_path, {"a.yaml": "apiVersion: v1\nkind: PodList\nitems: [metadata: {name: a}]"})
    [document] = read_documents([tmp_path]).documents
    assert document.body == {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}


def test_a_named_object_whose_kind_ends_in_list_stays_whole(tmp_path):
    write(tmp_path, {"a.yaml": "kind: AllowList\nmetadata: {name: a}\nitems: [x]"})
    assert names(tmp_path) == ["a"]


def test_whole_json_numbers_are_integers_as_in_a_cluster(tmp_path):
    write(tmp_path, {"a.json": '{"values": [2.0, 1e3, 0.5]}'})
    assert repr(read_documents([tmp_path]).documents[0].body["values"]) == "[2, 1000, 0.5]"


def test_a_mounted_config_map_is_read_once(tmp_path):
    write(tmp_path, {"..2024_01_02/a.yaml": manifest("a"), "..2024_01_02/x/b.yaml": manifest("b")})
    (tmp_path / "..data").symlink_to("..2024_01_02")
    for name in ("a.yaml", "x"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    assert names(tmp_path) == ["a", "b"]
    assert read_documents([tmp_path]).passed_over == []


def test_link_loops_end(tmp_path):
    write(tmp_path, {"x/a.yaml": manifest("a")})
    (tmp_path / "x/up").symlink_to(tmp_path)
    (tmp_path / "itself").symlink_to("itself")
    assert names(tmp_path) == ["a"]
    assert read_documents([tmp_path]).passed_over == [f"{tmp_path}/itself: a broken link"]


def test_a_policy_repository_says_what_was_passed_over(tmp_path):
    flux = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: flux}"
    files = {
        ".pre-commit-config.yaml": "repos: []",
        "kustomization.yaml": "resources: [pin]",
        "flux/kustomization.yaml": flux,
        "pin/.chainsaw-test/bad.yaml": "{{ broken",
        "pin/artifacthub-pkg.yml": "name: [broken",
        "pin/kyverno-test.yaml": "apiVersion: cli.kyverno.io/v1alpha1\nkind: Test",
        "pin/pin.yaml": manifest("pin"),
    }
    write(tmp_path, files)
    os.mkfifo(tmp_path / "pin/pipe.yaml")
    assert names(tmp_path) == ["flux", "pin"]
    notes = read_documents([tmp_path]).passed_over
    assert sorted(note.removeprefix(f"{tmp_path}/") for note in notes) == [
        ".pre-commit-config.yaml: a hidden file",
        "kustomization.yaml:1: a kustomization",
        "pin/.chainsaw-test: a hidden folder",
        "pin/artifacthub-pkg.yml: package metadata",
        "pin/kyverno-test.yaml:1: a Kyverno CLI test file",
        "pin/pipe.yaml: not a regular file",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1,\n"b": hunter2}', "a.json:2: is not valid JSON: invalid character"),
        ('{"a": 1,\n"b": "hunter2', "a.json:2: is not valid JSON: it ends too soon"),
        ('{"a": 1}\n\nhunter2', "a.json:3: is not valid JSON"),
        ('// hunter2\n{"a": 1}', "a.json:1: is not valid JSON: .* no comments"),
        ('{"hunter2": 1e999}', "a.json:1: has a number that is out of range"),
        (b'{"a": "hunter2\xe9"}', "a.json:1: is not JSON in UTF-8"),
        (b"a: 1\nb: hunter2\xe9\n", "a.json:2: is not YAML text"),
        ("hunter2".encode("utf-16")[:-1], "a.json: is not Unicode text"),
        ('{"kind": "List", "items": "hunter2"}', "a.json:1: items: must be a list"),
    ],
)
def test_a_broken_file_is_named_and_not_quoted(tmp_path, content, message):
    write(tmp_path, {"a.json": content})
    with pytest.raises(InputError, match=message) as caught:
        read_documents([tmp_path])
    assert "hunter2" not in str(caught.value)


def test_a_missing_file_is_an_error_even_behind_a_link(tmp_path):
    (tmp_path / "a.yaml").symlink_to("gone.yaml")
    for path in (tmp_path, tmp_path / "a.yaml"):
        with pytest.raises(InputError, match=r"a\.yaml: cannot be read: No such file"):
            read_documents([path])


@pytest.mark.parametrize("locked", ["x", "x/a.yaml"])
def test_what_cannot_be_read_is_an_error(tmp_path, monkeypatch, locked):
    write(tmp_path, {"x/a.yaml": manifest("a")})
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o755)
    Path(locked).chmod(0)
    user = os.geteuid()
    # Root can read everything.
    os.seteuid(user or NOBODY)
    try:
        with pytest.raises(InputError, match=f"{locked}: cannot be read: Permission denied"):
            read_documents([Path()])
    finally:
        os.seteuid(user)
        Path(locked).chmod(0o700)
