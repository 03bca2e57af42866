import json
import subprocess
from enum import StrEnum

import pytest
import yaml
from hypothesis import given, settings, strategies as st

from backscan.errors import InputError
from backscan.files.yaml_text import dump_yaml, parse_yaml

MEANINGS = {
    "yes": True,
    "Off": False,
    "n": False,
    "yEs": "yEs",
    "~": None,
    "": None,
    "0644": 420,
    "0o644": 420,
    "089": 89,
    "0x1F": 31,
    "-0b11": -3,
    "1_000": 1000,
    "1e3": 1000,
    "1.0": 1,
    "1.10": 1.1,
    ".5": 0.5,
    ".5_": ".5_",
    "12345e12": 12345 * 10**12,
    "1e999": "1e999",
    "1.2.3": "1.2.3",
    "1:30": "1:30",
    "=": "=",
    "2024-01-02": "2024-01-02",
    "2024-01-02T03:04:05Z": "2024-01-02T03:04:05Z",
    "'yes'": "yes",
    "!!str 1": "1",
    '!!int "3"': 3,
    "!!binary aGk=": "hi",
    "!custom 12": "12",
    "{1: a, on: b, 1.5: c}": {"1": "a", "true": "b", "1.5": "c"},
    "{a: 1, a: 2}": {"a": 2},
    "{<<: {a: 1, b: 1}, b: 2}": {"a": 1, "b": 2},
    "{a: 1, <<: {a: 2}}": {"a": 2},
    "{<<: [{a: 1}, {a: 2, b: 2}]}": {"a": 1, "b": 2},
    '{"<<": {a: 1}}': {"<<": {"a": 1}},
    "[&x {a: 1}, *x]": [{"a": 1}, {"a": 1}],
}
TRICKY_TEXTS = [*MEANINGS, "<<", "0b-1", "a\nb\n", " a\n", "grüß"]


def typed(value):
    return json.dumps(value, sort_keys=True)


def read_by_kubectl(binaries, fields):
    manifest = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n" + fields
    command = [binaries / "kubectl", "label", "--local", "-f", "-", "a=b", "-o", "json"]
    done = subprocess.run(command, input=manifest.encode(), capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.mark.parametrize(("text", "meaning"), MEANINGS.items())
def test_values_mean_what_they_mean_to_kubectl(text, meaning):
    assert typed(parse_yaml(f"value: {text}")) == typed([{"value": meaning}])


def test_kubectl_agrees_with_those_meanings(binaries):
    fields = "values:\n" + "".join(f"- {text}\n" for text in MEANINGS)
    assert typed(read_by_kubectl(binaries, fields)["values"]) == typed(list(MEANINGS.values()))


def test_kubectl_reads_written_text_as_text(binaries):
    assert read_by_kubectl(binaries, dump_yaml({"values": TRICKY_TEXTS}))["values"] == TRICKY_TEXTS


def test_empty_documents_are_left_out():
    assert parse_yaml("---\n# Source: empty.yaml\n---\na: 1\n---\n---\nb: 2\n...\n") == [
        {"a": 1},
        {"b": 2},
    ]


def test_an_alias_is_a_copy():
    [[first, second]] = parse_yaml("[&x {a: []}, *x]")
    first["a"].append(1)
    assert second == {"a": []}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        pytest.param("a: 1\nb: [hunter2\nc: 3", 3, "not valid YAML", id="unclosed"),
        pytest.param("a:\n\tb: hunter2", 2, "not tabs", id="tab"),
        pytest.param("a: 1\nb: *hunter2", 2, "alias", id="unknown-alias"),
        pytest.param("a: &hunter2 [*hunter2]", 1, "alias", id="alias-in-itself"),
        pytest.param("a: &x 1\n---\nb: *x", 3, "alias", id="alias-across-documents"),
        pytest.param("a: !!int hunter2", 1, "!!int", id="wrong-tag"),
        pytest.param("a: !hunter2!x 1", 1, "tag handle", id="unknown-tag-handle"),
        pytest.param("<<: hunter2", 1, "merges", id="merge-of-text"),
        pytest.param("a: .inf", 1, "JSON cannot hold", id="infinity"),
        pytest.param("a: 1\nb: hunter2\x00", 2, "control characters", id="nul"),
        pytest.param("a: hunter2\ud800", 1, "not YAML text", id="lone-surrogate"),
        pytest.param("kind: A\nmetadata: {}\nkind: B\nmetadata: {}", 4, "---", id="no-separator"),
        pytest.param("a: 1\nname: {{ .Values.hunter2 }}", 2, "template", id="template-value"),
        pytest.param("a: 1\nname: {{ .Name }}-hunter2", 2, "template", id="template-prefix"),
        pytest.param("{{- if .Values.on }}\na: 1\n{{- end }}", 1, "template", id="template-if"),
        pytest.param("labels:\n  a: b\n  {{- include . }}\n", 3, "template", id="template-include"),
        pytest.param("{% if on %}\na: 1", 1, "template", id="jinja"),
        pytest.param("a: /x/{{ y }}\n b: 1", 2, "not valid YAML", id="variable-is-no-template"),
    ],
)
def test_errors_give_the_line_and_never_the_text(text, line, words):
    with pytest.raises(InputError, match=words) as caught:
        parse_yaml(text)
    assert caught.value.line == line
    assert "hunter2" not in str(caught.value)
    assert caught.value.__cause__ is None


def test_written_yaml_keeps_order_and_has_no_aliases():
    shared = [StrEnum("Colour", ["red"]).red]
    assert dump_yaml({"b": shared, "a": shared}) == "b:\n- red\na:\n- red\n"


texts = st.text() | st.text("0179._eExob+-:", max_size=6) | st.sampled_from(TRICKY_TEXTS)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e15, 1e15) | texts,
    lambda inner: st.lists(inner) | st.dictionaries(texts, inner),
    max_leaves=10,
)


@given(json_values)
def test_what_is_written_reads_back_the_same(value):
    text = dump_yaml([value])
    assert parse_yaml(text) == [[value]]
    assert yaml.safe_load(text) == [value]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"{}[],\n\t \"'|#%?", ": ", "- ", "&a ", "*a", "<<", "!%ff ", "a"]))
)
def test_any_text_gives_json_or_an_input_error(pieces):
    try:
        documents = parse_yaml("".join(pieces))
    except InputError:
        return
    assert json.loads(json.dumps(documents, allow_nan=False)) == documents
