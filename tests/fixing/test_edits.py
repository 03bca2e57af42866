import json
import random
import subprocess
from copy import deepcopy
from pathlib import Path

import pytest
import yaml

from backscan.files.sources import Source
from backscan.fixing.git_patch import git_patch
from backscan.fixing.manifest_file import ManifestFile

SOURCE = Source(Path("app.yaml"), named=True)


def edited(data, **fields):
    """Sets top-level fields of the first object. `...` removes one."""
    file = ManifestFile(SOURCE, data)
    address, _ = next(file.objects())
    wanted = {k: v for k, v in (file.written(address) | fields).items() if v is not ...}
    return file.edited({address: wanted})


CASES = {
    "comment-and-quotes": (
        "a:   'x'  # why\nb: \"y\"\n",
        {"a": "it's", "b": "z"},
        "a:   'it''s'  # why\nb: \"z\"\n",
    ),
    "ambiguous-text": ("a: x\n", {"a": "no", "b": "0644"}, 'a: "no"\nb: "0644"\n'),
    "own-indentation": (
        "a:\n    b:\n      - 1\n\n# end\n",
        {"c": {"d": [{"e": 1, "f": 2}]}},
        "a:\n    b:\n      - 1\nc:\n    d:\n      - e: 1\n        f: 2\n\n# end\n",
    ),
    "empty-mapping-grows": (
        "a: {}  # todo\nb:\n",
        {"a": {"x": 1}, "b": 2},
        "a:  # todo\n  x: 1\nb: 2\n",
    ),
    "mapping-is-emptied": ("a:  # why\n  x: 1\nb: 1\n", {"a": {}}, "a: {}  # why\nb: 1\n"),
    "element-goes-first": (
        "a:\n- name: app  # main\n  v: 1\n",
        {"a": [{"name": "proxy"}, {"name": "app", "v": 2}]},
        "a:\n- name: proxy\n- name: app  # main\n  v: 2\n",
    ),
    "first-key-of-an-element": ("a:\n- x: 1\n  z: 2\n", {"a": [{"z": 2}]}, "a:\n- z: 2\n"),
    "flow": (
        "a: { x: 1, z: [p, q] }\n",
        {"a": {"z": ["q", "r s"], "w": 1}},
        'a: { z: [q, "r s"], w: 1 }\n',
    ),
    "flow-with-comments": (
        "a: [\n  p  # one\n]\n",
        {"a": ["p", "q"]},
        "a: [\n  p,  # one\n  q\n]\n",
    ),
    "block-scalar": (
        "a: |  # conf\n    p\n    q\n\nb: 1\n",
        {"a": "p\nr\n"},
        "a: |  # conf\n    p\n    r\n\nb: 1\n",
    ),
    "folded-text": (
        "a: >\n  one two\n  three\n",
        {"a": "one 2 three\n"},
        "a: >\n  one 2\n  three\n",
    ),
    "kept-blank-lines": ("a: |+\n  p\n\n", {"b": 1}, "a: |+\n  p\n\nb: 1\n"),
    "no-final-line-break": ("a: 1", {"b": 2}, "a: 1\nb: 2"),
    "block-scalar-ends-the-file": ("a: |\n  p", {"b": 2}, "a: |-\n  p\nb: 2"),
    "crlf-and-marks": (
        "\ufeffa: é🛒\r\n---\r\n\ufeffb: 1\r\n",
        {"c": 2},
        "\ufeffa: é🛒\r\nc: 2\r\n---\r\n\ufeffb: 1\r\n",
    ),
    "anchor-changes-everywhere": (
        "a: &x {p: 1}\nb: *x\n",
        {"a": {"p": 2}, "b": {"p": 2}},
        "a: &x {p: 2}\nb: *x\n",
    ),
    "beside-a-merge": (
        "a: &x {p: 1}\nb:\n  <<: *x\n",
        {"b": {"p": 1, "q": 2}},
        "a: &x {p: 1}\nb:\n  <<: *x\n  q: 2\n",
    ),
    "json": (
        '{\n\t"a": "\\ud83d\\uded2",\n\t"b": 1.50\n}',
        {"c": {"d": None}},
        '{\n\t"a": "\\ud83d\\uded2",\n\t"b": 1.50,\n\t"c": {\n\t\t"d": null\n\t}\n}',
    ),
    "json-in-a-row": ('{"a":1,"b":2}{"a":1}', {"b": ..., "c": [1, 2]}, '{"a":1,"c":[1,2]}{"a":1}'),
    "typed-list": (
        "kind: PodList\nitems:\n- a: 1\n- a: 1\n",
        {"b": 2},
        "kind: PodList\nitems:\n- a: 1\n  b: 2\n- a: 1\n",
    ),
}


@pytest.mark.parametrize(("text", "fields", "expected"), CASES.values(), ids=CASES)
def test_only_what_changes_is_rewritten(text, fields, expected):
    assert edited(text.encode(), **fields) == (expected.encode(), {})


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_keeps_its_byte_order(encoding):
    assert edited("\ufeffa: é\r\n".encode(encoding), a=1).data == "\ufeffa: 1\r\n".encode(encoding)


@pytest.mark.parametrize("fields", [{"a": {"p": 2}}, {"b": {"p": 2}}, {"c": {"p": 2}}, {"a": ...}])
def test_a_shared_anchor_is_named_and_left(fields):
    text = b"a: &x\n  p: 1\nb: *x\nc:\n  <<: *x\n"
    data, declined = edited(text, **fields)
    assert data == text
    assert "shared anchor (&x)" in declined[(0,)]


def test_an_anchor_that_another_object_uses_holds_back_only_its_own():
    text = b"kind: List\nitems:\n- a: &x {p: 1}\n- a: *x\n- a: 1\n"
    wanted = {(0, "items", 0): {"a": {"p": 2}}, (0, "items", 2): {"a": 2}}
    data, declined = ManifestFile(SOURCE, text).edited(wanted)
    assert (data, list(declined)) == (text.replace(b"a: 1", b"a: 2"), [(0, "items", 0)])


SCALARS = [
    *(0, -7, 1.5, True, None, "", "web", "true", "1.10", "a: b", "# no", " pad ", "é🛒", "[x]"),
    *("it's", 'say "x"', "p\nq\n", "p\n\nq", "p\n\n", " p\nq", "p\r\n", "*", "---", "long " * 30),
]
KEYS = ["name", "a", "b", "c", "app.io/x", "two words", "8080", "<<", "#"]


def any_value(chance, depth):
    form = chance.randrange(5) if depth else 0
    if form < 2:
        return chance.choice(SCALARS)
    if form == 2:
        return [any_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return {key: any_value(chance, depth - 1) for key in chance.sample(KEYS, chance.randrange(4))}


def changed(chance, value):
    if chance.random() < 0.12:
        return any_value(chance, 2)
    if isinstance(value, dict):
        kept = {k: changed(chance, v) for k, v in value.items() if chance.random() > 0.15}
        return kept | {
            chance.choice(KEYS): any_value(chance, 2) for _ in range(chance.randrange(2))
        }
    if isinstance(value, list):
        kept = [changed(chance, each) for each in value if chance.random() > 0.2]
        for _ in range(chance.randrange(2)):
            kept.insert(chance.randint(0, len(kept)), any_value(chance, 2))
        return kept
    return value


def any_text(chance, body):
    """The body between two others, which must stay as they are."""
    if chance.random() < 0.25:
        first, middle, last = (
            '{"first":  1}\n',
            json.dumps(body, indent=chance.choice([None, 2, "\t"])),
            "",
        )
        return first, middle, last

    class Dumper(yaml.SafeDumper):
        def increase_indent(self, flow=False, indentless=False):
            return super().increase_indent(flow, indentless and is_indentless)

        def represent_text(self, text):
            style = chance.choice("|>") if "\n" in text else chance.choice([None, None, "'", '"'])
            return self.represent_scalar("tag:yaml.org,2002:str", text, style)

    is_indentless = chance.random() < 0.5
    Dumper.add_representer(str, Dumper.represent_text)
    flow = chance.choice([False, False, None, True])
    middle = yaml.dump(body, Dumper=Dumper, default_flow_style=flow, indent=chance.choice([2, 4]))
    middle = middle.removesuffix("...\n")
    if chance.random() < 0.4:
        return "first:  1 # one\n---\n", middle.removesuffix("\n" * chance.randrange(2)), ""
    return "first:  1 # one\n---\n", middle, "# between\n---\nlast:  [ 1 ]\n"


def test_any_edit_is_exact_and_git_applies_its_patch(tmp_path):
    chance, patches, expected = random.Random(21), [], {}
    for number in range(600):
        body = {"spec": any_value(chance, 3), "data": any_value(chance, 3)}
        line_break = chance.choice(["\n", "\r\n"])
        encoding = chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
        first, middle, last = (e.replace("\n", line_break) for e in any_text(chance, body))
        file = ManifestFile(SOURCE, (first + middle + last).encode(encoding))
        wanted = {key: changed(chance, deepcopy(each)) for key, each in file.written((1,)).items()}
        data, declined = file.edited({(1,): wanted})
        text = data.decode(encoding)
        assert not declined, (middle, wanted)
        assert ManifestFile(SOURCE, data).written((1,)) == wanted
        assert text.startswith(first)
        assert text.endswith(last)
        assert text.count("\n") == text.count(line_break)
        if data != file.data:
            name = chance.choice(["{}", "a b {}", 'é "{}"\t\\', "-{}\n"]).format(number)
            (tmp_path / name).write_bytes(file.data)
            patches.append(git_patch(name, file.data, data, (), ()))
            expected[name] = data
    subprocess.run(
        ["git", "apply", "--whitespace=nowarn"], input=b"".join(patches), cwd=tmp_path, check=True
    )
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == expected


def test_a_long_file_of_like_objects_gets_a_patch_of_its_changes_alone(tmp_path):
    old = b"".join(b"---\nname: p%d\nspec:\n  a: 1\n  b: 2\n  c: 3\n" % each for each in range(500))
    new = old.replace(b"7\nspec:\n", b"7\nlabel: x\nspec:\n")
    patch = git_patch("many.yaml", old, new, (), ())
    (tmp_path / "many.yaml").write_bytes(old)
    subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True)
    assert (tmp_path / "many.yaml").read_bytes() == new
    assert (patch.count(b"\n+"), patch.count(b"\n-")) == (1 + 50, 1)
