"""Generated expressions must give what cel-expr-python, an independent implementation, gives."""

import random
import re

import pytest
from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_math, ext_optional, ext_strings

from backscan.errors import EvaluationError
from backscan.languages.cel.program import compile_expression

DATA = {"n": 3, "on": True, "name": "cart", "sizes": [1, 0, 2], "labels": {"a": "x", "b": "y"}}

# By type: the leaves, and the forms, in which `<type>` stands for another expression.
GRAMMAR = {
    "int": (
        "0; 1; 2; -3; 7; 9223372036854775807; -9223372036854775808; data.n; data.gone; x",
        "<int> + <int>; <int> - <int>; <int> * <int>; <int> / <int>; <int> % <int>; -(<int>); "
        "size(<string>); <list>.size(); int(<double>); int(<uint>); int(<string>); <list>[<int>]; "
        "<bool> ? <int> : <int>; <optional>.orValue(<int>); <optional>.value(); math.abs(<int>); "
        "math.least(<int>, <int>); math.bitXor(<int>, <int>); cel.bind(x, <int>, <int>)",
    ),
    "uint": (
        "0u; 2u; 18446744073709551615u",
        "<uint> + <uint>; <uint> - <uint>; <uint> * <uint>; <uint> / <uint>; uint(<int>)",
    ),
    "double": (
        "0.5; 1.0; -2.5; 3.0; 1e19",
        "<double> + <double>; <double> * <double>; <double> / 4.0; double(<int>); "
        "math.round(<double>); math.floor(<double>)",
    ),
    "string": (
        "''; 'a'; 'b'; 'a,é'; '12'; data.name",
        "<string> + <string>; string(<int>); (' ' + <string>).trim(); <string>.upperAscii(); "
        "data.labels[<string>]; data.labels[?<string>].orValue(<string>); "
        "<string>.split(',').join(<string>); <string>.replace('a', <string>)",
    ),
    "list": (
        "[]; [1]; [2, 2]; data.sizes",
        "[<int>, <int>]; [?<optional>, <int>]; <list> + <list>; <list>.map(x, <int>); "
        "<list>.filter(x, <bool>); <list>.map(x, <bool>, <int>)",
    ),
    "optional": (
        "optional.none(); data.?n; data.?gone; data.?gone.deeper",
        "optional.of(<int>); optional.ofNonZeroValue(<int>); <list>[?<int>]; "
        "<optional>.or(<optional>); <optional>.optMap(x, <int>); "
        "<optional>.optFlatMap(x, <optional>)",
    ),
    "bool": (
        "true; false; data.on; data.gone; has(data.n); has(data.gone)",
        "<bool> && <bool>; <bool> || <bool>; !(<bool>); <any> == <any>; <any> != <any>; "
        "<int> < <int>; <int> >= <uint>; <double> <= <int>; <string> > <string>; "
        "<any> in <list>; <string> in data.labels; <string> in ['a', 'cart']; "
        "<list>.all(x, <bool>); <list>.exists(x, <bool>); <list>.exists_one(x, <bool>); "
        "<string>.startsWith(<string>); <string>.contains(<string>); <string>.matches('^[a-c]+$'); "
        "<optional>.hasValue(); type(<any>) == type(<any>)",
    ),
}
PLAIN = ("int", "uint", "double", "string", "list", "bool")
ERROR = "an error"


def generate(chance, kind, depth):
    leaves, forms = GRAMMAR[chance.choice(PLAIN) if kind == "any" else kind]
    form = chance.choice((forms if depth and chance.random() < 0.8 else leaves).split("; "))
    return re.sub(r"<(\w+)>", lambda hole: f"({generate(chance, hole[1], depth - 1)})", form)


def ours(text):
    try:
        return compile_expression(text).evaluate({"data": DATA, "x": 1})
    except EvaluationError:
        return ERROR


def theirs(environment, text):
    result = environment.compile(text, disable_check=True).eval(data={"data": DATA, "x": 1})
    return ERROR if result.type() == cel.Type.ERROR else result.plain_value()


@pytest.mark.parametrize("seed", range(4))
def test_generated_expressions_agree(seed):
    environment = cel.NewEnv(
        variables={"data": cel.Type.DYN, "x": cel.Type.INT},
        extensions=[
            ext_bindings.ExtBindings(),
            ext_math.ExtMath(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
    )
    chance = random.Random(seed)
    texts = [generate(chance, "any", chance.randint(1, 4)) for _ in range(750)]
    expected = {text: repr(theirs(environment, text)) for text in texts}
    assert {text: repr(ours(text)) for text in texts} == expected
    assert 0.1 < list(expected.values()).count(repr(ERROR)) / len(expected) < 0.7
