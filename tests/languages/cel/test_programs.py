from concurrent.futures import ThreadPoolExecutor

import pytest

from backscan import clock
from backscan.errors import EvaluationError
from backscan.languages.cel.dialects import Dialect
from backscan.languages.cel.export import to_json
from backscan.languages.cel.program import LazyFields, compile_expression
from backscan.languages.cel.values import type_name
from tests.support.expressions import POD, assert_fails, evaluate


def with_variables(**texts):
    bindings = {"object": POD}
    programs = {name: compile_expression(text) for name, text in texts.items()}
    bindings["variables"] = LazyFields(programs, bindings)
    return bindings


def doubling(first, step, last):
    return f"cel.bind(a, {first}, " + f"cel.bind(a, {step}, " * 50 + last + ")" * 51


@pytest.mark.parametrize(
    ("text", "caution"),
    [
        ("objet.spec", "undeclared reference to 'objet'"),
        ("object.name.beginsWith('a')", "undeclared reference to 'beginsWith'"),
        ("size()", "found no matching overload for 'size' as a function with 0 arguments"),
        ("Pod{}", "undeclared reference to 'Pod'"),
        ("'a'.matches('[')", "error parsing regexp"),
        ("object.?metadata.name != 'web'", "an optional never equals a plain value"),
        ("false == object[?'reached']", "an optional never equals a plain value"),
        ("!(object.?name in ['web'])", "an optional never equals a plain value"),
        ("authorizer", "the authorizer is not supported"),
    ],
)
def test_a_foreseen_fault_is_a_caution_and_fails_only_when_reached(text, caution):
    program = compile_expression(f"object.reached ? {text} : 'spared'", variables=["object"])
    assert [each[: len(caution)] for each in program.cautions] == [caution]
    assert program.evaluate({"object": {"reached": False}}) == "spared"
    with pytest.raises(EvaluationError, match=caution):
        program.evaluate({"object": {"reached": True}})


@pytest.mark.parametrize(
    ("text", "dialects"),
    [
        ("sets.contains([], []) && base64.decode('') == b''", set(Dialect)),
        ("quantity('1')", {Dialect.KYVERNO, Dialect.KUBERNETES}),
        ("Object{}", {Dialect.KYVERNO, Dialect.KUBERNETES}),
        ("sha256('')", {Dialect.KYVERNO}),
        ("resource.List('v1', 'pods', '')", {Dialect.KYVERNO}),
    ],
)
def test_each_dialect_offers_its_own_libraries(text, dialects):
    programs = {each: compile_expression(text, dialect=each, variables=()) for each in Dialect}
    assert {each for each, program in programs.items() if not program.cautions} == dialects


def test_without_declared_variables_names_are_found_when_run():
    program = compile_expression("spec.priority == 1 && status.ready", dialect=Dialect.FLUX)
    assert program.cautions == ()
    assert program.evaluate(POD | {"status": {"ready": True}}) is True
    with pytest.raises(EvaluationError, match=r"no such attribute\(s\): status"):
        program.evaluate(POD)


def test_a_variable_is_computed_once_and_only_if_read():
    bindings = with_variables(now="time.now()", later="variables.now", unread="time.now()")
    before = clock.readings
    assert evaluate("variables.now == variables.later", **bindings) is True
    assert clock.readings == before + 1


def test_a_variable_fails_each_time_it_is_read_but_is_computed_once():
    bindings = with_variables(broken="time.now().size()")
    before = clock.readings
    assert evaluate("variables.broken || true", **bindings) is True
    assert_fails("variables.?broken.orValue(true)", "no such overload", **bindings)
    assert clock.readings == before + 1


def test_missing_and_circular_variables():
    bindings = with_variables(a="variables.b", b="variables.a")
    assert evaluate("has(variables.c)", **bindings) is False
    assert_fails("variables.c", "no such key: c", **bindings)
    assert_fails("variables.a", "refers to itself", **bindings)


def test_a_very_long_chain_of_variables_is_an_error():
    bindings = with_variables(**{f"v{n}": f"variables.v{n + 1}" for n in range(2000)})
    assert_fails("variables.v0", "nested too deeply", **bindings)


def test_messages_become_plain_json():
    patch = evaluate(
        "Object{spec: Object.spec{?a: object.?a, replicas: 2u, key: b'a', ttl: duration('1m')}}"
    )
    plain = to_json(patch)
    assert type_name(patch) == "Object"
    assert plain == {"spec": {"replicas": 2, "key": "YQ==", "ttl": "60s"}}
    assert (type(plain["spec"]), type(plain["spec"]["replicas"])) == (dict, int)


def test_json_shares_nothing_with_the_object_or_the_program():
    program = compile_expression("[JSONPatch{value: object.spec}, JSONPatch{value: [1]}]")
    for operation in to_json(program.evaluate({"object": POD})):
        operation["value"].clear()
    assert [len(each["value"]) for each in program.evaluate({"object": POD})] == [3, 1]


@pytest.mark.parametrize(
    "text", ["{1: 2}", "1.0 / 0.0", "optional.none()", "[ip('::1')]", doubling("1", "[a, a]", "a")]
)
def test_what_json_cannot_hold_is_an_error(text):
    value = evaluate(text)
    with pytest.raises(EvaluationError, match=r"JSON|too large"):
        to_json(value)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(
            "cel.bind(r, lists.range(999), r.all(a, r.all(b, r.all(c, true))))", id="loops"
        ),
        pytest.param("lists.range(9223372036854775807)", id="range"),
        pytest.param(doubling("'ab'", "a + a", "a"), id="strings"),
        pytest.param(doubling("[1]", "a + a", "a"), id="lists"),
        pytest.param(doubling("'aa'", "a.replace('a', a)", "a"), id="replace"),
        pytest.param(doubling("'aa'", "[a, a, a].join(a)", "a"), id="join"),
        pytest.param(doubling("'aa'", "'%s%s'.format([a, a])", "a"), id="format"),
        pytest.param(doubling("'\"'", "strings.quote(a)", "a"), id="quote"),
        pytest.param(doubling("1", "[a, a]", "a == a"), id="shared-parts"),
        pytest.param(r"lists.range(99).map(n, ''.matches(r'\pL{2}' + string(n)))", id="regexes"),
        pytest.param("lists.range(5000).distinct()", id="pairs"),
    ],
)
def test_a_runaway_expression_is_an_error_that_nothing_absorbs(text):
    assert_fails(f"[{text}] == [] || true", "cost limit exceeded")


def test_large_honest_work_is_within_the_cost_limit():
    pods = [{"name": f"pod-{n}"} for n in range(50_000)]
    text = "pods.map(p, p.name).distinct().size() == pods.filter(p, has(p.name)).size()"
    assert evaluate(text, pods=pods) is True


def test_threads_can_share_a_program():
    program = compile_expression("lists.range(5000).map(i, n).sum()")
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda n: program.evaluate({"n": n}), range(12)))
    assert totals == [5000 * n for n in range(12)]
