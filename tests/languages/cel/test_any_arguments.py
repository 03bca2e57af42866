"""Whatever a function is given, it answers or raises EvaluationError."""

import contextlib
import itertools
import random

import pytest

from backscan.errors import EvaluationError
from backscan.languages.cel.dialects import Dialect, environment_of
from backscan.languages.cel.export import to_json
from backscan.languages.cel.library import lookups
from backscan.languages.cel.program import compile_expression

SAMPLES = r"""
    null; true; 0; -1; 3; 400; 9223372036854775807; -9223372036854775808; huge; 0u;
    18446744073709551615u; -0.0; 2.5; 1e308; 1.0 / 0.0; 0.0 / 0.0; b''; b'\xff'; ''; 'é'; '(';
    '%s %e'; '%'; '\\'; '\x00'; '1e999'; '[::1]:'; '{"a": [1]}'; '- &a [*a]'; 'Asia/Tokyo'; 'Asia';
    '99:99'; lone; []; [1, 2.0, 3u]; ['a', lone]; [[1], {}]; [null]; [0.0 / 0.0, 1.0]; [{'é': 'a'}];
    [b'\xff']; [duration('1s'), duration('2s')]; [optional.none()]; [huge]; {}; {true: 1, 2: []};
    Object{}; duration('0'); duration('-2562047h'); timestamp('0001-01-01T01:00:00+01:00'); int;
    timestamp('9999-12-31T23:59:59Z'); optional.none(); optional.of([]); quantity('1e999');
    quantity('-1n'); semver('18446744073709551615.0.0'); url('a:'); url('/' + lone); ip('::');
    cidr('0.0.0.0/0'); image('ab'); format.uri(); format.datetime(); format.qualifiedName()
"""
INPUTS = {"lone": "\ud800", "huge": 10**400}
VALUES = [compile_expression(text).evaluate(INPUTS) for text in SAMPLES.split(";")]
OVERLOADS = {
    signature: overloads
    for signature, overloads in environment_of(Dialect.KYVERNO).overloads.items()
    if signature not in lookups.library.overloads
}


def count_answers(text, cases):
    program, answers = compile_expression(text), 0
    for case in cases:
        with contextlib.suppress(EvaluationError):
            value = program.evaluate(dict(zip("abcd", case, strict=False)))
            answers += 1
            to_json(value)
    return answers


def test_every_function():
    chance, answers = random.Random(1), 0
    for (name, is_method, arity), overloads in OVERLOADS.items():
        names = list("abcd"[:arity])
        text = f"{names.pop(0) + '.' if is_method else ''}{name}({', '.join(names)})"
        for overload in overloads:
            choices = [
                [each for each in VALUES if overload._replace(parameters=(kind,)).accepts([each])]
                for kind in overload.parameters
            ]
            cases = list(itertools.product(*choices))
            answers += count_answers(text, chance.sample(cases, min(len(cases), 200)))
    assert answers > len(OVERLOADS)


@pytest.mark.parametrize(
    "text",
    [
        *(f"a {sign} b" for sign in ("+", "-", "*", "/", "%", "<", "==", "in")),
        *("a[b]", "a[?b]", "{a: b}", "[?a, -b]", "a.sortBy(x, b)", "a.transformMapEntry(k, v, b)"),
    ],
)
def test_every_operator(text):
    assert count_answers(text, itertools.product(VALUES, repeat=2)) > 0
