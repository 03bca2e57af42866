import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from backscan.cluster.files.cluster import FileCluster
from backscan.errors import InputError
from backscan.files import sources
from backscan.limits import FILE_BYTES, NESTING_DEPTH, OBJECT_BYTES

MEMORY_CAP = 256 * 2**20
LOAD_UNDER_CAP = f"""
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY_CAP}, {MEMORY_CAP}))
from backscan.cluster.files.cluster import FileCluster
from backscan.errors import InputError
try:
    cluster = FileCluster.load([pathlib.Path(sys.argv[1])])
    print(sum(len(page) for each in cluster.catalog().types for page in cluster.pages(each)))
except InputError as error:
    print(error)
"""
HEAD = '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": '


def load_under_cap(path):
    command = [sys.executable, "-c", LOAD_UNDER_CAP, path]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def laughs():
    levels = (f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]\n" for n in range(1, 12))
    return "l0: &l0 ha\n" + "".join(levels)


def aliased_depth():
    return "l0: &l0 []\n" + "".join(f"l{n}: &l{n} [*l{n - 1}]\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        pytest.param(laughs, "aliases that expand", id="billion-laughs"),
        pytest.param(
            lambda: f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 5000}]", "aliases that", id="long-laughs"
        ),
        pytest.param(aliased_depth, "nested more than", id="depth-by-alias"),
        pytest.param(lambda: "a: " + "[" * 10**6, "nest(ed more than|ing depth)", id="deep-yaml"),
        pytest.param(lambda: HEAD + "[" * 10**6, "nested more than", id="deep-json"),
        pytest.param(lambda: f"{HEAD}[{'{},' * OBJECT_BYTES}0]}}", "larger than 16", id="object"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_memory(tmp_path, content, words):
    (tmp_path / "input").write_text(content())
    assert re.search(words, load_under_cap(tmp_path / "input"))


@pytest.mark.parametrize(
    ("size", "words"), [(FILE_BYTES + 1, "larger than 4 GiB"), (MEMORY_CAP, "not fit in memory")]
)
def test_a_file_that_is_too_large_is_refused(tmp_path, size, words):
    with (tmp_path / "input").open("wb") as sparse:
        sparse.truncate(size)
    assert re.search(words, load_under_cap(tmp_path / "input"))


def test_standard_input_has_the_same_limit(monkeypatch):
    monkeypatch.setattr(sources, "FILE_BYTES", 100)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"#" * 101)))
    with pytest.raises(InputError, match="<stdin>: is larger than"):
        FileCluster.load([Path("-")])


def test_a_list_loads_in_less_memory_than_it_takes_decoded(tmp_path):
    spec = json.dumps([{"a": []}] * 50)
    pods = (HEAD.replace('"a"', f'"p{number}"') + spec + "}" for number in range(30_000))
    (tmp_path / "input").write_text(f'{{"items": [{",".join(pods)}], "kind": "List"}}')
    assert load_under_cap(tmp_path / "input") == "30000"


@pytest.mark.parametrize("prefix", ["", "# YAML\n"])
def test_the_depth_limit_is_exact(tmp_path, prefix):
    def load(depth):
        (tmp_path / "input").write_text(prefix + HEAD + "[" * (depth - 1) + "]" * (depth - 1) + "}")
        return FileCluster.load([tmp_path / "input"])

    load(NESTING_DEPTH)
    with pytest.raises(InputError, match="nested more than"):
        load(NESTING_DEPTH + 1)
