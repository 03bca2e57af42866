import json
import re

import pytest

from backscan import clock
from backscan.errors import EvaluationError
from backscan.languages.jmespath.query import compile_query

DATA = {
    "ports": [{"name": "https", "port": 443}, {"name": "http", "port": 80}],
    "labels": {"tier": "web", "app": "cart"},
    "noon": "2024-03-10T12:34:56+02:00",
    "password": "hunter2",
}
STANDARD = {
    "[abs(`-2`), ceil(`1.2`), floor(`-1.2`), avg(`[1, 3]`)]": [2, 2, -2, 2],
    "[length('caf\xe9'), length(labels), reverse('ab')]": [4, 2, "ba"],
    "[starts_with('ab', 'a'), ends_with('ab', 'a')]": [True, False],
    "[contains('ab', 'b'), contains(`[1]`, `true`), contains('1', `1`)]": [True, False, False],
    "[sort(keys(labels)), values(labels)]": [["app", "tier"], ["web", "cart"]],
    "[max(ports[].port), min(ports[].name), max(`[]`)]": [443, "http", None],
    "[max_by(ports, &port), min_by(ports, &name)][].port": [443, 80],
    "sort_by(ports, &port)[].name | join(',', @)": "http,https",
    "map(&absent, ports)": [None, None],
    "merge(labels, {app: 'till'})": {"tier": "web", "app": "till"},
    "[not_null(absent, `false`), to_array('a'), type(`true`)]": [False, ["a"], "boolean"],
    "map(&to_number(@), ['1e3', '1.5', '1Gi', ' 1', `true`])": [1000, 1.5, None, None, None],
    'to_string(`{"b": 1.0, "a": ["<", 1e21, 1e-7]}`)': r'{"a":["\u003c",1e+21,1e-7],"b":1}',
}
ARITHMETIC = {
    "[add(`1.5`, `1.5`), add('1Gi', '512Mi'), add('1h', '30s')]": [3, "1536Mi", "1h0m30s"],
    "[subtract(`1`, `3`), subtract('1', '250m'), subtract('1h', '1s')]": [-2, "750m", "59m59s"],
    "[multiply('250m', `4`), multiply(`1.5`, '1h'), multiply(`2`, `3`)]": ["1", "1h30m0s", 6],
    "[divide('1Gi', '256Mi'), divide('1h', '90s'), divide(`1`, `4`)]": [4, 40, 0.25],
    "[divide('10', `3`), divide('10000m', `3`), divide('1h', `4`)]": ["3", "3333m", "15m0s"],
    "[modulo(`-7`, `3`), modulo('10Gi', '3Gi'), modulo('1h', '7s')]": [-1, "1Gi", "2s"],
    "[sum(`[1, 2.5]`), sum(['100m', '1']), sum(['1h', '1h'])]": [3.5, "1100m", "2h0m0s"],
    "[round(`2.5`, `0`), round(`-2.5`, `0`), round(`1.005`, `2`)]": [3, -3, 1],
}
STRINGS = {
    "[compare('a', 'b'), equal_fold('Web', 'wEB'), to_boolean('TruE')]": [-1, True, True],
    "[to_upper('stra\xdfe'), to_lower('WEB')]": ["STRA\xdfE", "web"],
    "[trim('-a-b_', '_-'), trim_prefix('vv1', 'v'), truncate('cart', `-1`)]": ["a-b", "v1", ""],
    "[split('a,,b', ','), split('ab', '')]": [["a", "", "b"], ["a", "b"]],
    "[replace('aaa', 'a', 'b', `2`), replace_all('aaa', 'a', 'b')]": ["bba", "bbb"],
    "[pattern_match('8?', `80`), regex_match('^4+3$', `443`)]": [True, True],
    "regex_replace_all('(?P<n>a)(b)', 'ab', '${2}$n $1x$$')": "ba $",
    "regex_replace_all('a*', 'baac', '-')": "-b-c-",
    "regex_replace_all_literal('^$|x', `123456789`, '$1')": "123456790",
    "path_canonicalize('//var/run/../lib/')": "/var/lib",
    "[semver_compare('1.4.0', '>=1.2.0 <2.0.0'), semver_compare('x', '0.0.0')]": [True, True],
    "image_normalize('cart')": "docker.io/cart:latest",
    "[is_external_url('http://[::1]:80'), is_external_url('http://192.0.2.1')]": [False, True],
}
STRUCTURES = {
    "items(labels, 'k', 'v')": [{"k": "app", "v": "cart"}, {"k": "tier", "v": "web"}],
    "items(['a'], 'k', 'v')": [{"k": 0, "v": "a"}],
    "[label_match({app: 'cart'}, labels), label_match(labels, `{}`)]": [True, False],
    "[lookup(labels, 'app'), lookup(['a'], `0`), lookup(['a'], `-1`)]": ["cart", "a", None],
    "object_from_lists(['a', `1`], ['x'])": {"a": "x", "1": None},
}
ENCODINGS = {
    "[base64_encode('cart'), base64_decode('Y2Fy\ndA==')]": ["Y2FydA==", "cart"],
    "base64_decode('/w==') | [@, base64_encode(@), regex_match('^.$', @)]": [
        "\ufffd",
        "/w==",
        True,
    ],
    "map(&truncate(@, `8`), [md5(''), sha1(''), sha256('')])": ["d41d8cd9", "da39a3ee", "e3b0c442"],
    r"""parse_json('{"a": [1.0, "\ud800"]}')""": {"a": [1, "\ufffd"]},
    "parse_yaml('a: [yes, 010]')": {"a": [True, 8]},
}
TIMES = {
    "time_add(noon, '-36h')": "2024-03-09T00:34:56+02:00",
    "[time_utc(noon), time_to_cron(noon)]": ["2024-03-10T10:34:56Z", "34 12 10 3 0"],
    "time_truncate(noon, '168h')": "2024-03-04T02:00:00+02:00",
    "time_diff(noon, '2024-03-10T10:00:00Z')": "-34m56s",
    "time_diff('0001-01-01T00:00:00Z', noon)": "2562047h47m16.854775807s",
    "time_since('2006-01-02', '2024-02-28', '2024-03-01')": "48h0m0s",
    "[time_before(noon, noon), time_after(time_add(noon, '1s'), noon)]": [False, True],
    "time_between(noon, noon, time_add(noon, '1h'))": False,
    "time_parse('1702691171', '86400')": "1970-01-02T00:00:00Z",
    "time_parse('Jan 2 2006', 'Mar 5 2020')": "2020-03-05T00:00:00Z",
}
CALLS = STANDARD | ARITHMETIC | STRINGS | STRUCTURES | ENCODINGS | TIMES


def search(text):
    return compile_query(text).search(DATA)


@pytest.mark.parametrize("text", CALLS)
def test_a_call_has_the_value_that_kyverno_gives(text):
    assert json.dumps(search(text)) == json.dumps(CALLS[text])


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("length(absent)", "argument 1 must be string or array or object, not null"),
        ("abs(`true`)", "must be number, not boolean"),
        ("map(name, ports)", "must be expression"),
        ("sort(['a', `1`])", "can only order"),
        ("join(',', ports)", "can only join strings"),
        ("add('1', `1`)", "cannot be combined"),
        pytest.param("add('1h', '5m')", "cannot be combined", id="minutes-read-as-milli"),
        ("divide('1Gi', '0')", "divisor is zero"),
        ("modulo(`2.5`, `2`)", "whole numbers"),
        ("multiply(`1e308`, `10`)", "out of range"),
        ("sum(`[]`)", "at least one"),
        ("regex_match('(?=a)', 'a')", "error parsing regexp"),
        ("semver_compare('1.0.0', '^1.0.0')", "not a range"),
        ("time_add(noon, '1d')", "not a duration"),
        ("parse_yaml('a: [')", "not YAML"),
        ("is_external_url('https://shop.example')[]", "resolves no names"),
        ("ports[::0]", "cannot be 0"),
    ],
)
def test_a_bad_argument_is_an_error(text, problem):
    with pytest.raises(EvaluationError, match=problem):
        search(text)


@pytest.mark.parametrize(
    "name",
    [
        "abs",
        "base64_decode",
        "is_external_url",
        "parse_json",
        "time_utc",
        "to_boolean",
        "x509_decode",
    ],
)
def test_an_error_does_not_quote_the_value(name):
    with pytest.raises(EvaluationError, match=name) as raised:
        search(f"{name}(password)")
    assert DATA["password"] not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("time_now()", True),
        ("time_now_utc()", True),
        ("time_since('', noon, '')", True),
        ("random('a+')", True),
        ("time_since('', noon, noon)", False),
    ],
)
def test_time_and_chance_come_from_the_clock(text, reads):
    before = clock.readings
    search(text)
    assert (clock.readings > before) is reads


def test_now_is_the_present():
    start = clock.now().replace(microsecond=0).isoformat().replace("+00:00", "Z")
    assert start <= search("time_now_utc()") <= clock.now().isoformat()[:19] + "Z"


@pytest.mark.parametrize("pattern", ["[a-z0-9]{8}", r"^x-(?:ab|c)+\d{2,}\.?$", "[^a-z]{1,3}.*"])
def test_random_text_fits_its_pattern(pattern):
    drawn = {search(f"random('{pattern}')") for _ in range(20)}
    assert len(drawn) > 1
    assert all(re.fullmatch(pattern, text) for text in drawn)
