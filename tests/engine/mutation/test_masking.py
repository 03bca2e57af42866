import json
from base64 import b64encode

import pytest

from backscan.secrets import COPY_ANNOTATIONS
from tests.support.mutating import classic, manifest, messages, mutating, outcomes, plan
from tests.support.samples import condition, parsed

PLAIN = "hunter2"
ENCODED = b64encode(PLAIN.encode()).decode()
SECRET = manifest(
    "Secret",
    "shop/db",
    {"data": {"password": ENCODED, "json": b64encode(json.dumps({"p": PLAIN}).encode()).decode()}},
    annotations={COPY_ANNOTATIONS[0]: json.dumps({"stringData": {"password": PLAIN}})},
)
MAP = manifest("ConfigMap", "shop/app", "data: {host: db}")
VALUE = "base64_decode(request.object.data.password)"


def planned_safely(policy, cluster=(SECRET, MAP), **options):
    planned = plan(policy, list(cluster), **options)
    shown = [(c.shown_before, c.shown_after, c.shown_patch) for c in planned.changes]
    text = repr((shown, planned.results, planned.gaps)).lower()
    assert PLAIN[1:] not in text
    assert ENCODED.lower() not in text
    return planned


def onto_the_map(patch, target="{}", **fields):
    entry = {"apiVersion": "v1", "kind": "ConfigMap"} | parsed(target)
    return {"mutate": {"targets": [entry], "patchStrategicMerge": {"data": patch}}} | fields


def from_the_secret(*rules):
    return classic(*rules, kind="Secret")


@pytest.mark.parametrize(
    "expression",
    [
        "request.object.data.password",
        VALUE,
        f"to_upper({VALUE})",
        f"sha256({VALUE})",
        "parse_json(base64_decode(request.object.data.json)).p",
        f'request.object.metadata.annotations."{COPY_ANNOTATIONS[0]}"',
    ],
)
def test_a_value_from_a_trigger_is_masked_however_it_is_disguised(expression):
    policy = from_the_secret(onto_the_map({"copy": "{{ " + expression + " }}"}))
    [change] = planned_safely(policy).changes
    assert change.sensitive
    assert change.shown_patch == [{"op": "add", "path": "/data/copy", "value": "***"}]
    assert change.shown_after["data"] == {"host": "db", "copy": "***"}
    assert change.after["data"]["copy"] != "***"


def test_a_value_that_becomes_a_key_is_masked():
    [change] = planned_safely(from_the_secret(onto_the_map({f"{{{{ {VALUE} }}}}": "x"}))).changes
    assert (change.sensitive, change.shown_patch[0]["path"]) == (True, "/data/***")


def test_a_value_stays_masked_when_a_later_rule_passes_it_on():
    first = from_the_secret(onto_the_map({"copy": f"{{{{ {VALUE} }}}}"}))
    second = classic(onto_the_map({"url": "db://{{ target.data.copy }}", "port": "1"}), name="z")
    [change] = planned_safely([first, second]).changes
    assert change.shown_after["data"] == {"host": "db", "copy": "***", "url": "***", "port": "1"}


@pytest.mark.parametrize(("old", "sensitive"), [(PLAIN, False), (PLAIN + "-old", True)])
def test_a_copy_that_an_earlier_plan_made_is_masked(old, sensitive):
    policy = from_the_secret(onto_the_map({"copy": f"{{{{ {VALUE} }}}}", "port": "1"}))
    copied = manifest("ConfigMap", "shop/app", {"data": {"copy": old}})
    [change] = planned_safely(policy, [SECRET, copied]).changes
    assert (change.shown_before["data"], change.sensitive) == ({"copy": "***"}, sensitive)


def test_a_looked_up_value_is_masked_for_every_target():
    call = {"urlPath": "/api/v1/namespaces/shop/secrets/db", "jmesPath": "data.password"}
    rule = onto_the_map({"copy": "{{ found }}"}, context=[{"name": "found", "apiCall": call}])
    planned = planned_safely(classic(rule), [SECRET, MAP, manifest("ConfigMap", "shop/other")])
    assert [change.sensitive for change in planned.changes] == [True, True]


def test_a_value_that_cel_looks_up_is_masked():
    value = "resource.Get('v1', 'secrets', 'shop', 'db').data.password"
    [change] = planned_safely(mutating(f"Object{{data: {{'copy': {value}}}}}")).changes
    assert change.sensitive


def test_text_that_merely_equals_a_secrets_value_is_not_masked():
    [change] = plan(from_the_secret(onto_the_map({"word": PLAIN})), [SECRET, MAP]).changes
    assert (change.sensitive, change.shown_patch) == (False, change.patch)


def test_a_patch_that_a_secret_only_gates_is_shown():
    gate = condition(f"{{{{ length({VALUE}) }}}}", value=7)
    rule = onto_the_map({"from": "{{ request.object.metadata.name }}"}, {"preconditions": gate})
    [change] = planned_safely(from_the_secret(rule)).changes
    assert (change.sensitive, change.shown_patch[0]["value"]) == (False, "db")


@pytest.mark.parametrize(
    ("operation", "value", "sensitive"),
    [
        ("{op: add, path: /metadata/labels, value: {a: b}}", {"a": "b"}, False),
        ("{op: replace, path: /data/password, value: bmV3}", "***", True),
        ("{op: add, path: /stringData, value: {a: b}}", {"a": "***"}, True),
        ("{op: remove, path: /data/password}", None, True),
        ("{op: remove, path: /metadata/annotations}", None, True),
        ("{op: copy, from: /data, path: /copy}", {"password": "***", "json": "***"}, True),
    ],
)
def test_a_change_to_a_secret_is_sensitive_where_it_touches_values(operation, value, sensitive):
    policy = from_the_secret({"mutate": {"patches": [parsed(operation)]}})
    [change] = planned_safely(policy, retrofit=True).changes
    assert (change.shown_patch[0].get("value"), change.sensitive) == (value, sensitive)


QUOTING = f'{{{{ request.object."{{{{ {VALUE} }}}}" }}}}'
QUOTING_CONDITION = condition(QUOTING, value="x")


@pytest.mark.parametrize(
    "rule",
    [
        pytest.param(onto_the_map({"a": QUOTING}), id="patch"),
        pytest.param(onto_the_map({"a": "b"}, preconditions=QUOTING_CONDITION), id="gate"),
        pytest.param(onto_the_map({"a": "b"}, {"preconditions": QUOTING_CONDITION}), id="target"),
        pytest.param(onto_the_map({"a": "b"}, {"name": QUOTING}), id="selector"),
        pytest.param(
            onto_the_map({"a": "b"}, {"namespace": "shop", "name": f"{{{{ {VALUE} }}}}"}),
            id="missing-target",
        ),
        pytest.param({"mutate": {"overlay": {"data": {"a": QUOTING}}}}, id="in-place"),
    ],
)
def test_no_error_quotes_a_value(rule):
    planned = planned_safely(from_the_secret(rule), retrofit=True)
    assert list(outcomes(planned).values()) == ["error"]


def test_an_error_that_quotes_nothing_secret_keeps_its_words():
    planned = planned_safely(from_the_secret(onto_the_map({"a": "{{ target.data.absent }}"})))
    assert 'Unknown key "absent"' in messages(planned)[0]
