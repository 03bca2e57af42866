"""CEL text, built so that constants fold and only the needed brackets are written."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import count
from typing import Any, NamedTuple


class Rank(IntEnum):
    CHOICE = 0
    OR = 1
    AND = 2
    RELATION = 3
    SUM = 4
    PRODUCT = 5
    NOT = 6
    MEMBER = 7


class Loop(NamedTuple):
    sources: tuple["Cel", ...]
    name: str
    body: "Cel"


@dataclass(frozen=True, slots=True)
class Cel:
    text: str
    rank: Rank = Rank.MEMBER
    # It can be an error, which `&&`, `||` and loops would hide where a classic rule does not.
    errs: bool = field(default=False, compare=False)
    opposite: Callable[[], "Cel"] | None = field(default=None, compare=False)
    # The operands of `&&` or `||`.
    parts: tuple["Cel", ...] = field(default=(), compare=False)
    # Set for `all`, so that loops with one body can be joined.
    loop: Loop | None = field(default=None, compare=False)

    def within(self, rank: Rank) -> str:
        return self.text if self.rank >= rank else f"({self.text})"

    def erring(self, errs: bool = True) -> "Cel":
        return replace(self, errs=errs)

    def call(self, name: str, *arguments: "Cel") -> "Cel":
        inner = function(name, *arguments)
        return Cel(f"{self.within(Rank.MEMBER)}.{inner.text}", errs=self.errs or inner.errs)

    def select(self, key: "str | Cel", mark: str = "") -> "Cel":
        """`mark` is `?` for an optional step."""
        if isinstance(key, str) and is_identifier(key):
            return Cel(f"{self.within(Rank.MEMBER)}.{mark}{key}", errs=self.errs)
        index = literal(key) if isinstance(key, str) else key
        return Cel(f"{self.within(Rank.MEMBER)}[{mark}{index.text}]", errs=self.errs or index.errs)


TRUE, FALSE, EMPTY_LIST = Cel("true"), Cel("false"), Cel("[]")
_RESERVED = re.compile(
    "true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package"
    "|return|var|void|while"
)
_TAKEN = ("object", "oldObject", "request", "resource", "variables", "namespace", "type", "http")
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_bound: ContextVar[tuple[str, ...]] = ContextVar("bound", default=())


def is_identifier(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not _RESERVED.fullmatch(text)


def literal(value: Any) -> Cel:
    if isinstance(value, str):
        escaped = json.dumps(value, ensure_ascii=False)[1:-1].replace('\\"', '"')
        return Cel("'" + escaped.replace("'", "\\'") + "'")
    if isinstance(value, list):
        return list_of([literal(each) for each in value], is_mixed=_is_mixed(value))
    if isinstance(value, dict):
        entries = [(literal(key), literal(each)) for key, each in value.items()]
        return map_of(entries, is_mixed=_is_mixed(list(value.values())))
    text = json.dumps(value)
    return Cel(text, Rank.NOT if text.startswith("-") else Rank.MEMBER)


def _is_mixed(values: list[Any]) -> bool:
    kinds = set(map(type, values))
    return len(values) > 1 and (len(kinds) > 1 or not kinds.isdisjoint({list, dict}))


def list_of(elements: list[Cel], *, is_mixed: bool = False) -> Cel:
    """Kyverno's type checker wants the elements of a literal to be of one type."""
    texts = [(dyn(each) if is_mixed else each).text for each in elements]
    return Cel(f"[{', '.join(texts)}]", errs=any(each.errs for each in elements))


def map_of(entries: list[tuple[Cel, Cel]], *, is_mixed: bool) -> Cel:
    texts = [f"{key.text}: {(dyn(each) if is_mixed else each).text}" for key, each in entries]
    return Cel(f"{{{', '.join(texts)}}}", errs=any(key.errs or each.errs for key, each in entries))


def function(name: str, *arguments: Cel) -> Cel:
    listed = ", ".join(each.text for each in arguments)
    return Cel(f"{name}({listed})", errs=any(each.errs for each in arguments))


def dyn(value: Cel) -> Cel:
    return function("dyn", value)


def relation(left: Cel, sign: str, right: Cel) -> Cel:
    if sign in ("==", "!=") and right in (TRUE, FALSE) and Rank.OR <= left.rank <= Rank.RELATION:
        return left if (right == TRUE) == (sign == "==") else negated(left)
    text = f"{left.within(Rank.SUM)} {sign} {right.within(Rank.SUM)}"
    opposite = (lambda: relation(left, _OPPOSITES[sign], right)) if sign in _OPPOSITES else None
    return Cel(text, Rank.RELATION, left.errs or right.errs, opposite)


def among(value: Cel, choices: list[Any]) -> Cel:
    if len(choices) > 1:
        return relation(value, "in", literal(choices))
    return relation(value, "==", literal(choices[0])) if choices else FALSE


def arithmetic(left: Cel, sign: str, right: Cel) -> Cel:
    rank = Rank.SUM if sign in "+-" else Rank.PRODUCT
    text = f"{left.within(rank)} {sign} {right.within(Rank(rank + 1))}"
    return Cel(text, rank, left.errs or right.errs)


def joined(parts: list[Cel]) -> Cel:
    """Texts or lists, one after another."""
    if len(parts) == 1:
        return parts[0]
    text = " + ".join(each.within(Rank.SUM) for each in parts)
    return Cel(text, Rank.SUM, any(each.errs for each in parts))


def negated(test: Cel) -> Cel:
    if test in (TRUE, FALSE):
        return literal(test == FALSE)
    if test.opposite:
        return test.opposite().erring(test.errs)
    return Cel(f"!{test.within(Rank.MEMBER)}", Rank.NOT, test.errs, lambda: test)


def all_of(*tests: Cel) -> Cel:
    """A false test hides another's error. `in_turn` does not."""
    return _combined(Rank.AND, _with_joined_loops(_operands(Rank.AND, tests)))


def any_of(*tests: Cel) -> Cel:
    return _combined(Rank.OR, _operands(Rank.OR, tests))


def _operands(rank: Rank, tests: tuple[Cel, ...]) -> list[Cel]:
    flat = (part for each in tests for part in (each.rank == rank and each.parts) or [each])
    return list(dict.fromkeys(flat))


def _combined(rank: Rank, tests: list[Cel]) -> Cel:
    neutral, sign, dual = (TRUE, " && ", any_of) if rank is Rank.AND else (FALSE, " || ", all_of)
    parts = tuple(each for each in tests if each != neutral)
    if negated(neutral) in parts:
        return negated(neutral)
    if len(parts) < 2:
        return parts[0] if parts else neutral
    # `&&` inside `||` needs no brackets, but reads better with them.
    text = sign.join(each.within(Rank.RELATION) for each in parts)
    errs = any(each.errs for each in parts)
    return Cel(text, rank, errs, lambda: dual(*map(negated, parts)), parts)


def _with_joined_loops(tests: list[Cel]) -> list[Cel]:
    kept: dict[object, Cel] = {}
    for test in tests:
        loop = test.loop
        key = (loop.name, loop.body) if loop else test
        if loop and key in kept and (earlier := kept[key].loop):
            sources = sorted({*earlier.sources, *loop.sources}, key=_container_order)
            test = _all(Loop(tuple(sources), loop.name, loop.body))
        kept[key] = test
    return list(kept.values())


def _container_order(source: Cel) -> tuple[bool, bool, str]:
    return "ephemeralContainers" in source.text, "initContainers" in source.text, source.text


def choice(test: Cel, then: Cel, otherwise: Cel) -> Cel:
    if test in (TRUE, FALSE):
        return then if test == TRUE else otherwise
    if not test.errs:
        if then == otherwise:
            return then
        if then in (TRUE, FALSE):
            return any_of(test, otherwise) if then == TRUE else all_of(negated(test), otherwise)
        if otherwise in (TRUE, FALSE):
            return any_of(negated(test), then) if otherwise == TRUE else all_of(test, then)
    if {then, otherwise} == {TRUE, FALSE}:
        return test if then == TRUE else negated(test)
    return Cel(
        f"{test.within(Rank.OR)} ? {then.within(Rank.OR)} : {otherwise.text}",
        Rank.CHOICE,
        test.errs or then.errs or otherwise.errs,
        lambda: choice(test, negated(then), negated(otherwise)),
    )


def in_turn(first: Cel, second: Cel) -> Cel:
    """Both hold, and an error in the first stands whatever the second is."""
    return choice(first, second, FALSE)


def or_else(first: Cel, second: Cel) -> Cel:
    """Either holds, and an error in the first stands whatever the second is."""
    return choice(first, TRUE, second)


@contextmanager
def loop_variable(hint: str) -> Iterator[Cel]:
    """A name that no enclosing loop has."""
    hint = hint if is_identifier(hint) and hint not in _TAKEN else "item"
    names = (hint if number == 1 else f"{hint}{number}" for number in count(1))
    name = next(each for each in names if each not in _bound.get())
    token = _bound.set((*_bound.get(), name))
    try:
        yield Cel(name)
    finally:
        _bound.reset(token)


def is_in_loop() -> bool:
    return bool(_bound.get())


def for_all(source: Cel, hint: str, test: Callable[[Cel], Cel], *, is_list: bool = True) -> Cel:
    """Over a list's elements or a mapping's keys."""
    with loop_variable(hint) as name:
        loop = _all(Loop((source,), name.text, test(name)))
    return loop if is_list and not source.errs else replace(loop, loop=None)


def for_any(source: Cel, hint: str, test: Callable[[Cel], Cel]) -> Cel:
    return negated(for_all(source, hint, lambda each: negated(test(each))))


def _all(loop: Loop) -> Cel:
    source, name, body = joined(list(loop.sources)), Cel(loop.name), loop.body
    if body == TRUE and not source.errs:
        return TRUE
    if body == FALSE:
        return relation(function("size", source), "==", literal(0))
    if unlike := re.fullmatch(rf"{loop.name} != ('[^']*')", body.text):
        return negated(relation(Cel(unlike[1]), "in", source))

    def opposite() -> Cel:
        return replace(source.call("exists", name, negated(body)), opposite=lambda: _all(loop))

    return replace(source.call("all", name, body), opposite=opposite, loop=loop)


def mentions(expression: Cel | str, name: str) -> bool:
    text = expression if isinstance(expression, str) else expression.text
    return re.search(rf"(?<![\w.]){re.escape(name)}\b", text) is not None


def camel_case(text: str) -> str:
    first, *rest = re.findall(r"[A-Za-z0-9]+", text) or ["value"]
    name = first + "".join(each[0].upper() + each[1:] for each in rest)
    return name if is_identifier(name) else f"value{name.capitalize()}"
