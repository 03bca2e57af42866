"""A suite's `checks`: assertion trees over the responses of rules."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from backscan.errors import EvaluationError
from backscan.fields import Field
from backscan.languages.jmespath.query import compile_query
from backscan.objects import Json
from backscan.suites.responses import Case, Response

# Whether a value fits. May raise EvaluationError.
_Tree = Callable[[Any], bool]


class Check:
    def __init__(self, field: Field) -> None:
        """Raises InputError."""
        match = field.only("match", "assert", "error")["match"].only("resource", "policy", "rule")
        self._path = field.path
        self._filters = [_tree(match[name]) for name in ("resource", "policy", "rule")]
        self._trees = {n: _tree(field[n]) for n in ("assert", "error") if field[n].mapping()}
        if not self._trees:
            raise field.error("checks nothing", "add assert or error")

    def cases(self, responses: Iterable[tuple[Response, Json, Json]]) -> list[Case]:
        """Each response comes with its object and its policy."""
        nothing = Case("", "", "", self._path, "nothing", False, "it matches no rule's response")
        try:
            return [case for each in responses for case in self._cases(*each)] or [nothing]
        except EvaluationError:
            return [nothing._replace(got="error", reason="one of its expressions fails")]

    def _cases(self, response: Response, resource: Json, policy: Json) -> Iterator[Case]:
        rule, outcome, message, _ = response.verdict
        subjects = resource, policy, {"name": rule}
        if not all(fits(each) for fits, each in zip(self._filters, subjects, strict=True)):
            return
        seen = {"name": rule, "ruleType": response.rule_type}
        seen |= {"status": outcome.value, "message": message}
        for name, fits in self._trees.items():
            holds = fits(seen) == (name == "assert") and not response.lacking
            names = response.policy.qualified_name, rule, str(response.resource)
            yield Case(*names, f"{self._path}.{name}", outcome.value, holds, message)


def _tree(field: Field) -> _Tree:
    return _node(field) if field.present else lambda _: True


def _node(field: Field) -> _Tree:
    wanted = field.value
    if isinstance(wanted, dict):
        branches = [_branch(key, field[key]) for key in wanted]
        return lambda value: all(fits(value) for fits in branches)
    if isinstance(wanted, list):
        items = [_node(each) for each in field.elements()]
        return lambda value: (
            isinstance(value, list)
            and len(value) == len(items)
            and all(fits(each) for fits, each in zip(items, value, strict=True))
        )
    if isinstance(wanted, str) and _is_expression(wanted):
        query = Field(wanted[1:-1], field.path).compiled(compile_query)
        return lambda value: bool(query.search(value) == value)
    return lambda value: (
        bool(value == wanted) and isinstance(value, bool) == isinstance(wanted, bool)
    )


def _branch(key: str, field: Field) -> _Tree:
    """A key is a field's name or an `(expression)`. After `~.`, each element must fit."""
    fits, name = _node(field), key.removeprefix("~.")
    if "->" in name.rpartition(")")[2] or name.startswith("~"):
        raise field.error("is a binding, which is not supported")
    query = Field(name[1:-1], field.path).compiled(compile_query) if _is_expression(name) else None

    def branch(value: Any) -> bool:
        if query is None and not (isinstance(value, dict) and name in value):
            return False
        part = query.search(value) if query else value[name]
        return fits(part) if name == key else isinstance(part, list) and all(map(fits, part))

    return branch


def _is_expression(text: str) -> bool:
    return text.startswith("(") and text.endswith(")")
