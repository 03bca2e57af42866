"""The calls that bind names or choose which arguments to evaluate."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from backscan.errors import EvaluationError, ExpressionSyntaxError
from backscan.languages.cel import access, comprehensions, optionals
from backscan.languages.cel.frames import Code, Frame
from backscan.languages.cel.literals import known_value
from backscan.languages.cel.nodes import (
    Call,
    Element,
    ListOf,
    Name,
    Node,
    Select,
    children,
    dotted_name,
)
from backscan.languages.cel.values import ABSENT

if TYPE_CHECKING:
    from backscan.languages.cel.compiler import Compiler

_NODES_PER_STEP = 8
_all = partial(comprehensions.quantifier, deciding=False)
_exists = partial(comprehensions.quantifier, deciding=True)

# By name and number of arguments: how many of those are variables, and the loop to build.
_LOOPS: dict[tuple[str, int], tuple[int, Callable[..., Code]]] = {
    ("all", 2): (1, _all),
    ("all", 3): (2, _all),
    ("exists", 2): (1, _exists),
    ("exists", 3): (2, _exists),
    ("exists_one", 2): (1, comprehensions.exactly_one),
    ("exists_one", 3): (2, comprehensions.exactly_one),
    ("existsOne", 2): (1, comprehensions.exactly_one),
    ("existsOne", 3): (2, comprehensions.exactly_one),
    ("filter", 2): (1, comprehensions.filtered),
    ("map", 2): (1, comprehensions.mapped),
    ("map", 3): (1, comprehensions.mapped),
    ("sortBy", 2): (1, comprehensions.sorted_by),
    ("transformList", 3): (2, comprehensions.mapped),
    ("transformList", 4): (2, comprehensions.mapped),
    ("transformMap", 3): (2, comprehensions.mapped_values),
    ("transformMap", 4): (2, comprehensions.mapped_values),
    ("transformMapEntry", 3): (2, comprehensions.mapped_entries),
    ("transformMapEntry", 4): (2, comprehensions.mapped_entries),
}


def expand_macro(compiler: "Compiler", node: Call) -> Code | None:
    name, arguments, target = node
    if target is None:
        return _has(compiler, arguments[0]) if (name, len(arguments)) == ("has", 1) else None
    if (name, len(arguments)) in _LOOPS:
        return _loop(compiler, node, target)
    match dotted_name(target), name, len(arguments):
        case _, "orValue" | "or", 1:
            return _alternative(compiler, target, arguments[0], unwrap=name == "orValue")
        case _, "optMap" | "optFlatMap", 2:
            optional = compiler.compile(target)
            with compiler.scope(*_names(name, arguments[:1])) as slot:
                transform = compiler.compile(arguments[1])
            return optionals.mapped(optional, slot, transform, wrap=name == "optMap")
        case "cel", "bind", 3:
            return _bind(compiler, *arguments)
        case "math", "least" | "greatest", count if count > 1:
            listed = ListOf(tuple(Element(argument, False) for argument in arguments))
            return compiler.compile(Call(name, (listed,), target))
    return None


def free_names(tree: Node) -> Iterator[Name]:
    """Each use of a name that no macro around it has bound."""
    pending: list[tuple[Node, frozenset[str]]] = [(tree, frozenset())]
    while pending:
        node, bound = pending.pop()
        if isinstance(node, Name) and node.name not in bound:
            yield node
        elif isinstance(node, Call) and node.target and (count := variable_count(node)):
            variables, rest = node.arguments[:count], node.arguments[count:]
            outside = rest[0] if node.name == "bind" else node.target
            inner = bound.union(each.name for each in variables if isinstance(each, Name))
            pending += [(outside, bound), *((each, inner) for each in rest if each is not outside)]
        else:
            pending += ((child, bound) for child in children(node))


def variable_count(node: Call) -> int:
    signature = node.name, len(node.arguments)
    if signature in _LOOPS:
        return _LOOPS[signature][0]
    return int(signature in (("optMap", 2), ("optFlatMap", 2), ("bind", 3)))


def _names(macro: str, nodes: Sequence[Node]) -> list[str]:
    names = [node.name for node in nodes if isinstance(node, Name)]
    if len(names) < len(nodes):
        raise ExpressionSyntaxError(f"a variable of {macro}() must be a simple name")
    if len(set(names)) < len(names):
        raise ExpressionSyntaxError(f"the variables of {macro}() must have different names")
    return names


def _has(compiler: "Compiler", argument: Node) -> Code:
    if not isinstance(argument, Select) or argument.optional:
        raise ExpressionSyntaxError("has() takes a field selection, such as has(object.spec)")
    return access.presence(compiler.compile(argument.operand), argument.field)


def _loop(compiler: "Compiler", node: Call, target: Node) -> Code:
    count, build = _LOOPS[node.name, len(node.arguments)]
    source = compiler.compile(target)
    before = compiler.nodes_compiled
    with compiler.scope(*_names(node.name, node.arguments[:count])) as slot:
        bodies = list(map(compiler.compile, node.arguments[count:]))
    steps_per_turn = 1 + (compiler.nodes_compiled - before) // _NODES_PER_STEP
    return build(comprehensions.Loop(source, slot, count == 2, steps_per_turn), *reversed(bodies))


def _alternative(compiler: "Compiler", optional: Node, fallback: Node, *, unwrap: bool) -> Code:
    default = known_value(fallback)
    if unwrap and default is not ABSENT and (path := optionals.optional_path(optional)):
        return access.fields_or_default(compiler.compile(path.operand), path.fields, default)
    return optionals.alternative(
        compiler.compile(optional), compiler.compile(fallback), unwrap=unwrap
    )


def _bind(compiler: "Compiler", name: Node, value: Node, body: Node) -> Code:
    initial = compiler.compile(value)
    with compiler.scope(*_names("cel.bind", [name]), may_fail=True) as slot:
        result = compiler.compile(body)

    def run(frame: Frame) -> Any:
        try:
            frame[slot] = initial(frame)
        except EvaluationError as error:
            # It counts only if the body reads the name.
            frame[slot] = error
        return result(frame)

    return run
