"""Turns a syntax tree into closures, resolving every name once."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from operator import itemgetter

from backscan import limits
from backscan.errors import ExpressionSyntaxError
from backscan.languages.cel import access, literals, patterns
from backscan.languages.cel.dialects import Environment
from backscan.languages.cel.frames import BINDINGS, FIRST_LOCAL, Code, constant, failing
from backscan.languages.cel.functions import Signature, call
from backscan.languages.cel.library import registries
from backscan.languages.cel.macros import expand_macro
from backscan.languages.cel.nodes import (
    Call,
    Index,
    ListOf,
    Literal,
    MapOf,
    Name,
    Node,
    dotted_name,
    field_step,
)
from backscan.languages.cel.operators import compile_operator
from backscan.languages.cel.optionals import compares_optional_with_plain, optional_path
from backscan.languages.cel.values import ABSENT, TYPES, Maybe
from backscan.text import counted

# A chain such as `a + b + c` grows the tree without nesting the text.
TALLEST_TREE = 2 * limits.NESTING_DEPTH
_NO_AUTHORIZER = "the authorizer is not supported: a scan has no requesting user"
_UNSUPPORTED = dict.fromkeys(("http.Put", "http.put"), "look-ups never write")
_AUTHORIZER_METHODS = frozenset(
    {"path", "group", "serviceAccount", "resource", "subresource", "namespace", "name", "check"}
    | {"fieldSelector", "labelSelector", "allowed", "reason", "errored", "error"}
)


class Compiler:
    """Serves one expression. With `variables` of None, any name may be bound."""

    def __init__(self, environment: Environment, variables: Collection[str] | None) -> None:
        self.cautions: list[str] = []
        self.frame_size = FIRST_LOCAL
        self.nodes_compiled = 0
        self._environment = environment
        self._variables = variables
        self._locals: dict[str, int] = {}
        self._fallible_slots: set[int] = set()
        self._height = 0

    def compile(self, node: Node) -> Code:
        self.nodes_compiled += 1
        self._height += 1
        if self._height > TALLEST_TREE:
            raise ExpressionSyntaxError(f"the expression chains over {TALLEST_TREE} operations")
        if (known := literals.known_value(node)) is not ABSENT:
            code = constant(known)
        elif self._environment.is_for_admission and compares_optional_with_plain(node):
            code = self.caution("an optional never equals a plain value; unwrap it with orValue")
        elif isinstance(node, Call):
            code = compile_operator(self, node) or expand_macro(self, node) or self._function(node)
        elif isinstance(node, ListOf):
            code = literals.list_of([self._member(*each) for each in node.elements])
        elif isinstance(node, MapOf):
            code = self._map(node)
        else:
            code = self._path(node)
        self._height -= 1
        return code

    @contextmanager
    def scope(self, *names: str, may_fail: bool = False) -> Iterator[int]:
        """Gives the names consecutive slots, and yields the first."""
        outer, first = self._locals, self.frame_size
        self._locals = outer | {name: slot for slot, name in enumerate(names, first)}
        self.frame_size += len(names)
        if may_fail:
            self._fallible_slots.add(first)
        yield first
        self._locals = outer

    def caution(self, problem: str) -> Code:
        """For what is sure to fail, but only if it is reached."""
        self.cautions.append(problem)
        return failing(problem)

    def _member(self, node: Node, optional: bool) -> Code:
        return literals.contents(self.compile(node)) if optional else self.compile(node)

    def _map(self, node: MapOf) -> Code:
        if node.type_name and not self._environment.has_message(node.type_name):
            return self.caution(f"undeclared reference to '{node.type_name}'")
        entries = [
            (self.compile(key), self._member(value, optional))
            for key, value, optional in node.entries
        ]
        return literals.map_of(entries, node.type_name)

    def _path(self, node: Node) -> Code:
        if (name := dotted_name(node)) in TYPES and not self._is_bound(name.partition(".")[0]):
            return constant(TYPES[name])
        if path := optional_path(node):
            found = access.fields_or_default(self.compile(path.operand), path.fields, ABSENT)
            return lambda frame: Maybe(found(frame))
        fields: list[str] = []
        while (step := field_step(node)) and not step.optional:
            fields.append(step.field)
            node = step.operand
        fields.reverse()
        if isinstance(node, Name):
            return self._variable(node.name, fields)
        if fields:
            return access.fields_of(self.compile(node), fields)
        assert isinstance(node, Index)
        return access.element(
            self.compile(node.operand), self.compile(node.key), optional=node.optional
        )

    def _is_bound(self, name: str) -> bool:
        return name in self._locals or name in (self._variables or ())

    def _variable(self, name: str, fields: list[str]) -> Code:
        if name in self._locals:
            slot = self._locals[name]
            local = access.fallible(slot) if slot in self._fallible_slots else itemgetter(slot)
            if not fields:
                return local
            return access.path_from_slot(slot, fields, access.fields_of(local, fields))
        if name == "authorizer" and self._environment.is_for_admission:
            return self.caution(_NO_AUTHORIZER)
        is_declared = self._is_bound(name) or name in self._environment.library_variables
        if self._variables is not None and not is_declared:
            return self.caution(f"undeclared reference to '{name}'")
        careful = access.fields_of(access.binding(name), fields)
        return access.path_from_slot(BINDINGS, [name, *fields], careful)

    def _function(self, node: Call) -> Code:
        name, operands, is_method = node.name, node.arguments, node.target is not None
        qualified = f"{dotted_name(node.target)}.{name}"
        if reason := _UNSUPPORTED.get(qualified):
            return self.caution(f"{qualified} is not supported: {reason}")
        if qualified in self._environment.names:
            name, is_method = qualified, False
        elif node.target is not None:
            operands = (node.target, *operands)
        arguments = list(map(self.compile, operands))
        if name in registries.FUNCTIONS:
            arguments.insert(0, access.binding(registries.READER))
        overloads = self._environment.overloads.get(Signature(name, is_method, len(arguments)))
        if overloads:
            if name in patterns.TAKE_A_PATTERN:
                arguments[1] = self._pattern(operands[1], arguments[1])
            return call(name, overloads, arguments)
        if name in _AUTHORIZER_METHODS and self._environment.is_for_admission:
            return self.caution(_NO_AUTHORIZER)
        if name not in self._environment.names:
            return self.caution(f"undeclared reference to '{name}'")
        form = "method" if is_method else "function"
        return self.caution(
            f"found no matching overload for '{name}' as a {form} with "
            + counted(len(node.arguments), "argument")
        )

    def _pattern(self, node: Node, code: Code) -> Code:
        if isinstance(node, Literal) and isinstance(node.value, str):
            problem = patterns.pattern_problem(node.value)
            return self.caution(problem) if problem else code
        self.frame_size += 1
        return patterns.metered(code, self.frame_size - 1)
