import io
import json
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.errors import InputError
from backscan.files import json_text, sources
from backscan.limits import FILE_BYTES, NESTING_DEPTH, OBJECT_BYTES
from tests.support.kinds import PODS

pytestmark = pytest.mark.usefixtures("capped")

HEAD = '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": '


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "input").write_text(text)
        return FileCluster.load([tmp_path / "input"])

    return loaded


@pytest.fixture
def decoded_bytes(monkeypatch):
    """Of all the JSON values that were built, which take many times the room of their text."""
    decoder = Mock(wraps=json_text._VALUES)
    monkeypatch.setattr(json_text, "_VALUES", decoder)
    return lambda: sum(len(each.args[0]) for each in decoder.decode.call_args_list)


def laughs():
    levels = (f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]\n" for n in range(1, 8))
    return "l0: &l0 ha\n" + "".join(levels)


def aliased_depth():
    return "l0: &l0 []\n" + "".join(f"l{n}: &l{n} [*l{n - 1}]\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        pytest.param(laughs, "aliases that expand", id="laughs"),
        pytest.param(
            lambda: f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 100}]", "aliases that", id="long-laughs"
        ),
        pytest.param(aliased_depth, "nested more than", id="depth-by-alias"),
        pytest.param(lambda: "a: " + "[" * 10**6, "nest(ed more than|ing depth)", id="deep-yaml"),
        pytest.param(lambda: HEAD + "[" * 10**6, "nested more than", id="deep-json"),
    ],
)
def test_input_past_a_limit_is_refused(load, content, words):
    with pytest.raises(InputError, match=words):
        load(content())


def test_an_object_that_is_too_large_is_refused_undecoded(load, decoded_bytes):
    with pytest.raises(InputError, match="larger than 16"):
        load(f"{HEAD}[{'{},' * (OBJECT_BYTES // 3)}0]}}")
    assert decoded_bytes() < 100


def test_a_file_that_is_too_large_is_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "input").open("wb") as sparse:
        sparse.truncate(FILE_BYTES + 1)
    monkeypatch.setattr(sources, "_bounded", lambda _: pytest.fail("it was read"))
    with pytest.raises(InputError, match="larger than 4 GiB"):
        FileCluster.load([tmp_path / "input"])


def test_running_out_of_memory_blames_the_file(load, monkeypatch):
    monkeypatch.setattr(sources, "_bounded", Mock(side_effect=MemoryError))
    with pytest.raises(InputError, match="input: does not fit in memory"):
        load(HEAD + "0}")


def test_standard_input_has_the_same_limit(monkeypatch):
    monkeypatch.setattr(sources, "FILE_BYTES", 100)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"#" * 101)))
    with pytest.raises(InputError, match="<stdin>: is larger than"):
        FileCluster.load([Path("-")])


def test_the_objects_of_a_large_list_stay_undecoded(load, decoded_bytes):
    spec = json.dumps([{"a": []}] * 50)
    pods = (HEAD.replace('"a"', f'"p{number}"') + spec + "}" for number in range(3000))
    cluster = load(f'{{"items": [{",".join(pods)}], "kind": "List"}}')
    assert sum(map(len, cluster.pages(PODS))) == 3000
    assert decoded_bytes() < 100
    load(HEAD + spec + "}")
    assert decoded_bytes() > len(spec)


@pytest.mark.parametrize("prefix", ["", "# YAML\n"])
def test_the_depth_limit_is_exact(load, prefix):
    def nested(depth):
        return prefix + HEAD + "[" * (depth - 1) + "]" * (depth - 1) + "}"

    load(nested(NESTING_DEPTH))
    with pytest.raises(InputError, match="nested more than"):
        load(nested(NESTING_DEPTH + 1))
