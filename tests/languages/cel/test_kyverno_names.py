import gzip

import pytest

from backscan import limits
from backscan.errors import EvaluationError
from backscan.languages.cel.program import TooCostlyError, compile_expression
from tests.support.expressions import assert_gives, evaluate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hash.md5('a')", "0cc175b9c0f1b6a831c399e269772661"),
        ("hash.sha1('a') == sha1('a') && hash.sha256('a') == sha256('a')", True),
        ("[random.random('x{3}'), string(size(random.random()))]", ["xxx", "8"]),
        ("user.parseServiceAccount('system:serviceaccount:shop:cart').Name", "cart"),
        ("transform.listObjToMap([{'k': 'a'}], [{'v': 1}], 'k', 'v')", {"a": 1}),
        ("json.marshal({'b': [1.0, null, true], 'a': '<'})", r'{"a":"\u003c","b":[1,null,true]}'),
        ("json.marshal([9007199254740993])", "[9007199254740993]"),
        ("gzip.decompress(gzip.compress('café'))", "café"),
        ("gzip.compress('a') == gzip.compress('a')", True),
    ],
)
def test_values(text, expected):
    assert_gives(text, expected)


@pytest.mark.parametrize(
    "text",
    [
        "resource.post('v1', 'reviews', '', {})",
        "globalContext.get('a', '')",
        "http.client('').get('a') + http.post('a', {})",
    ],
)
def test_look_ups_are_known_in_lower_case(text):
    assert compile_expression(text, variables=()).cautions == ()


def test_what_is_not_supported_says_so():
    assert "is not supported" in compile_expression("http.put('a', {})", variables=()).cautions[0]


@pytest.mark.parametrize("packed", [b"", b"plain", gzip.compress(b"cut short")[:-4]])
def test_bad_gzip_data_is_an_error(packed):
    with pytest.raises(EvaluationError, match="invalid gzip data"):
        evaluate("gzip.decompress(packed)", packed=packed)


def test_gzip_data_past_the_limit_is_refused():
    with pytest.raises(TooCostlyError):
        evaluate("gzip.decompress(packed)", packed=gzip.compress(bytes(limits.OBJECT_BYTES + 1)))
