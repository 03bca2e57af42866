"""A large file is read in pieces, and gives what reading it whole would."""

import io
import json
import random
import sys
from pathlib import Path

import pytest
import yaml

from backscan.errors import InputError
from backscan.files import resources
from backscan.files.dumps import json_pieces
from backscan.files.resources import read_manifests
from backscan.files.yaml_text import dump_yaml
from tests.support.samples import config_map

TEXTS = [
    "plain",
    "yes",
    "0644",
    "a: b",
    "é ✓",
    '"}],',
    "x\n---\nitems:\n- y\n",
    "# no",
    "",
    "w " * 60,
]


def objects(rng):
    found = []
    for number in range(rng.randint(1, 6)):
        each = config_map(f"c{number}", data={f"k{n}": rng.choice(TEXTS) for n in range(3)})
        each["spec"] = {"items": [rng.randrange(10**6), True, None, -1.5e-7]}
        if rng.random() < 0.2:
            each["metadata"]["managedFields"] = [{"manager": "helm"}]
        if rng.random() < 0.1:
            each["metadata"] = {"generateName": "job-"}
        found.append(each)
    return found


def as_list(items):
    return {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}


def typed_list(items):
    bare = [{k: v for k, v in each.items() if k not in ("apiVersion", "kind")} for each in items]
    return {"items": bare, "kind": "ConfigMapList", "apiVersion": "v1"}


def indented(items):
    lines = dump_yaml(items).splitlines(keepends=True)
    return "kind: List\nitems:\n  # Listed today.\n" + "".join(f"  {line}" for line in lines)


def named(items):
    return [each for each in items if "name" in each["metadata"]] or [config_map("only")]


FORMS = {
    "kubectl-json": lambda items: json.dumps(as_list(items), indent=4, ensure_ascii=False),
    "kind-last": lambda items: json.dumps(typed_list(items)),
    "two-lists": lambda items: json.dumps(as_list(items[:1])) + json.dumps(as_list(items[1:])),
    "array": lambda items: json.dumps(named(items), indent=1),
    "jq": lambda items: "".join(f"{json.dumps(each, indent=2)}\n" for each in named(items)),
    "kubectl-yaml": lambda items: yaml.safe_dump(as_list(items)),
    "typed-yaml": lambda items: dump_yaml(typed_list(items)),
    "indented-yaml": indented,
    "helm": lambda items: "".join(f"---\n# Source: a/b.yaml\n{dump_yaml(e)}" for e in items),
    "json-documents": lambda items: "".join(f"---\n{json.dumps(each)}\n" for each in items),
}


def outcome(path):
    passed_over = []
    try:
        found = read_manifests([path], passed_over)
    except InputError as error:
        return str(error)
    names = [(each.kind, each.namespace, each.name, each.line) for each in found]
    return names, [json.loads(each.json()) for each in found], passed_over


@pytest.fixture
def in_pieces(monkeypatch):
    def read(path, block_bytes=64, *, may_read_whole=True):
        with monkeypatch.context() as patch:
            patch.setattr(resources, "_LARGE_FILE_BYTES", 0)
            patch.setattr(json_pieces, "BLOCK_BYTES", block_bytes)
            if not may_read_whole:
                patch.setattr(resources, "manifests_in", lambda *_: pytest.fail("read whole"))
            return outcome(path)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_each_usual_form_is_read_in_pieces_and_as_it_is_whole(tmp_path, in_pieces, form):
    rng, path = random.Random(form), tmp_path / "dump"
    for _ in range(25):
        text = FORMS[form](objects(rng)).replace("\n", rng.choice(["\n", "\n", "\r\n"]))
        path.write_bytes(text.encode(rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])))
        block_bytes = rng.randint(900, 9999) if form == "jq" else rng.choice([1, 7, 99, 9999])
        assert not isinstance(whole := outcome(path), str)
        assert in_pieces(path, block_bytes, may_read_whole=False) == whole


@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_is_refused_or_read_as_it_is_whole(tmp_path, in_pieces, form):
    rng, path = random.Random(form), tmp_path / "dump"
    for _ in range(60):
        text = FORMS[form](objects(rng))
        at = rng.randrange(len(text))
        put = rng.choice(["", '"', ",", "]", "}", "\n", "\n- ", "\n---\n", "\nitems:\n", " #"])
        path.write_text(text[:at] + put + text[at + rng.choice([0, 1, 9, len(text)]) :])
        whole, pieces = outcome(path), in_pieces(path, rng.choice([64, 9999]))
        assert isinstance(pieces, str) if isinstance(whole, str) else pieces == whole


def test_an_item_may_hold_what_looks_like_the_start_of_the_next(tmp_path, in_pieces):
    items = [config_map(f"c{number}") for number in range(9)]
    items[3]["spec"] = [config_map("inner"), config_map("other")]
    items[5]["data"] = {"text": json.dumps(items[:2])}
    (path := tmp_path / "dump").write_text(json.dumps(as_list(items)))
    assert in_pieces(path, 2**16, may_read_whole=False)[1] == items


def test_an_alias_reaches_from_one_item_to_another(tmp_path, in_pieces):
    (path := tmp_path / "dump").write_text(
        "kind: List\nitems:\n"
        "- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: &data {mode: strict}}\n"
        "- {apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: *data}\n"
    )
    assert [each["data"] for each in in_pieces(path)[1]] == [{"mode": "strict"}] * 2


def test_an_object_with_items_of_its_own_is_no_list(tmp_path, in_pieces):
    wish = {"apiVersion": "a.example/v1", "kind": "WishList", "metadata": {"name": "mine"}}
    wish["items"] = [config_map("wanted")]
    for text in (json.dumps(wish), dump_yaml(wish)):
        (path := tmp_path / "dump").write_text(text)
        assert in_pieces(path)[1] == [wish]


def test_standard_input_is_read_in_pieces_too(monkeypatch, in_pieces):
    items = [config_map(f"c{number}", data={"a": "b" * 1000}) for number in range(1500)]
    stdin = io.TextIOWrapper(io.BytesIO(json.dumps(as_list(items)).encode()))
    monkeypatch.setattr(sys, "stdin", stdin)
    assert in_pieces(Path("-"), 2**16, may_read_whole=False)[1] == items
