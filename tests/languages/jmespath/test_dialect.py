import json

import pytest

from backscan.errors import EvaluationError
from backscan.languages.jmespath.query import UnknownKeyError, compile_query

POD = {
    "metadata": {"name": "cart", "labels": {"tier": "web", "shop/team": "pay"}, "uid": None},
    "spec": {
        "priority": 0,
        "hostPID": False,
        "initContainers": [{"name": "setup"}],
        "containers": [
            {"name": "app", "ports": [{"port": 80}, {"port": 443}]},
            {"name": "proxy", "ports": [{"port": 9000}], "tty": True},
        ],
    },
}


class Lazy(dict):
    def __missing__(self, key):
        if key == "pod":
            return POD
        if key == "broken":
            return compile_query("length(metadata.absent)").search(POD)
        if key == "dangling":
            return compile_query("metadata.absent").search(POD)
        raise KeyError(key)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('metadata.labels."shop/team"', "pay"),
        ("spec.containers[-1].name", "proxy"),
        ("spec.containers[2].name", None),
        ("spec.containers[*].tty", [True]),
        ("spec.containers[].ports[].port", [80, 443, 9000]),
        ("spec.containers[*].ports[*].port", [[80, 443], [9000]]),
        ("spec.[initContainers, absent, containers][].name", ["setup", "app", "proxy"]),
        ("spec.containers[?ports[?port > `1024`]].name | [0]", "proxy"),
        ("spec.containers[?!tty && name != 'x'].{n: name}", [{"n": "app"}]),
        ("metadata.labels.*", ["web", "pay"]),
        ("spec.containers[::-1].name", ["proxy", "app"]),
        pytest.param("spec.containers[0].ports | [@][0][1:].port", [443], id="slice-after-index"),
        pytest.param("metadata.name[0:2]", None, id="no-slices-of-strings"),
        pytest.param("metadata.name.length", None, id="field-of-a-string"),
        pytest.param("metadata.uid.deeper", None, id="field-of-null"),
        pytest.param("spec.priority || 'unset'", 0, id="zero-is-true"),
        pytest.param("[spec][?priority].hostPID", [False], id="zero-passes-a-filter"),
        pytest.param("spec.hostPID || '' || `[]` || `{}` || 'last'", "last", id="empty-is-false"),
        pytest.param("spec.hostPID == `0`", False, id="false-is-not-zero"),
        pytest.param("spec.priority == `false`", False, id="zero-is-not-false"),
        pytest.param("`[1]` != `[true]`", True, id="nor-in-a-list"),
        pytest.param("'a' < 'b'", None, id="strings-have-no-order"),
        pytest.param("spec.hostPID < `1`", None, id="booleans-have-no-order"),
        pytest.param(r"'a\\b\'c\d'", r"a\\b'c\d", id="raw-string"),
        pytest.param("`2.0`", 2, id="one-kind-of-number"),
        pytest.param("split(absent, ',')[?@ == 'a']", None, id="failed-call-before-a-filter"),
    ],
)
def test_an_expression_has_the_value_that_kyverno_gives(text, expected):
    assert json.dumps(compile_query(text).search(POD)) == json.dumps(expected)


@pytest.mark.parametrize(
    "text",
    [
        "absent",
        "spec.absent.deeper",
        "spec.absent[0]",
        "spec.containers[0].absent",
        "spec.absent.[a]",
        "spec.absent.length(@)",
        "metadata.name && spec.absent",
    ],
)
def test_a_plain_path_fails_on_a_missing_key(text):
    with pytest.raises(UnknownKeyError, match=r'^Unknown key "absent" in path$'):
        compile_query(text).search(POD)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("spec.absent || 'x'", "x"),
        ("absent || absent", None),
        ("absent && spec", None),
        ("!absent", True),
        ("spec.absent == `null`", True),
        ("spec | absent", None),
        ("spec.absent[*]", None),
        ("spec.absent[]", None),
        ("spec.absent.*", None),
        ("[absent]", [None]),
        ("type(spec.absent)", "null"),
        ("spec.absent.length(@) || 'x'", "x"),
    ],
)
def test_operators_read_a_missing_key_as_null(text, expected):
    assert compile_query(text).search(POD) == expected


@pytest.mark.parametrize(
    "text", ["pod.metadata.name", "absent || pod.metadata.name", "@.pod | metadata.name"]
)
def test_the_root_may_load_its_entries_lazily(text):
    assert compile_query(text).search(Lazy()) == "cart"


@pytest.mark.parametrize(
    "text", ["broken[]", "broken || 'x'", "dangling.length(@) || 'x'", "length(dangling)[]"]
)
def test_no_operator_forgives_an_entry_that_failed_to_load(text):
    with pytest.raises(EvaluationError):
        compile_query(text).search(Lazy())


@pytest.mark.parametrize(
    ("text", "roots"),
    [
        ("request.object.spec", {"request"}),
        ("pods[?name == other].image | length(@)", {"pods"}),
        ("contains(allowed.data, element) || !strict", {"allowed", "element", "strict"}),
        ("{a: one, b: [two[]]}.a", {"one", "two"}),
        ("sort_by(@.pods, &age)", {"pods"}),
        ("'text'", set()),
    ],
)
def test_roots_are_the_names_read_from_the_top(text, roots):
    assert compile_query(text).roots == roots


@pytest.mark.parametrize(
    ("text", "caution"),
    [
        ("lenght(spec)", "unknown function: lenght"),
        ("length(spec, spec)", "length() takes 1 argument, not 2"),
        ("not_null()", "not_null() takes at least 1 argument, not 0"),
    ],
)
def test_a_bad_call_compiles_with_a_caution_and_fails_only_when_reached(text, caution):
    query = compile_query(f"skip || {text}")
    assert query.cautions == (caution,)
    assert query.search({"skip": True}) is True
    with pytest.raises(EvaluationError) as raised:
        query.search(POD)
    assert str(raised.value) == caution


@pytest.mark.parametrize("projection", ["[]", "[?a]", ".*", "[*]"])
def test_a_function_that_fails_on_a_value_is_an_error_before_a_projection(projection):
    with pytest.raises(EvaluationError, match="parse_json"):
        compile_query(f"parse_json(text){projection}").search({"text": "[1"})


@pytest.mark.parametrize(
    "call", ["parse_json(absent)", "parse_json(absent || '')", "add(absent, `1`)"]
)
def test_a_function_that_lacks_a_value_gives_null_before_a_projection(call):
    assert compile_query(f"{call}[]").search({}) is None


def test_a_star_visits_only_the_values():
    assert compile_query("*.to_upper(@)").search({"a": "x"}) == ["X"]
