"""`match` and `exclude`: which objects a rule or an exception is about."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from backscan.cluster.catalog import ResourceType
from backscan.engine.classic.admission import for_subresource, selects_user
from backscan.engine.classic.kinds import KindPattern, parse_kind
from backscan.fields import Field
from backscan.objects import NAME_LABEL
from backscan.policies.admission import current_operation, current_request
from backscan.policies.compiled import KindSelector, Subject
from backscan.values.selectors import compile_selector
from backscan.values.wildcards import compile_wildcard

Predicate = Callable[[Subject], bool]

_USER_FIELDS = ("subjects", "roles", "clusterRoles")
_RESOURCE_FIELDS = (
    *("kinds", "name", "names", "namespaces", "annotations"),
    *("selector", "namespaceSelector", "operations"),
)


def always(_: Subject) -> bool:
    """Callers can test for this very function, and then skip the call."""
    return True


class _Block(NamedTuple):
    kinds: dict[str, KindPattern]
    tests: list[Predicate]
    namespace_test: Predicate | None
    needs_user: bool
    # It is not empty, and it is about the request, which in a scan is a CREATE by nobody.
    possible: bool
    # The namespaceSelector as a test of a Namespace itself. Without one, it selects no Namespace.
    own_labels_test: Predicate | None = None

    def for_type(self, resource_type: ResourceType) -> Predicate | None:
        kinds = self.kinds.values()
        if not self.possible or (kinds and not any(each.matches(resource_type) for each in kinds)):
            return None
        if self.namespace_test is None:
            return _all_of(self.tests)
        if resource_type.kind == "Namespace":
            return self.own_labels_test and _all_of([*self.tests, self.own_labels_test])
        return _all_of([*self.tests, self.namespace_test])


class _Filter(NamedTuple):
    blocks: list[_Block]
    needs_all: bool

    def for_type(self, resource_type: ResourceType) -> Predicate | None:
        tests = [test for block in self.blocks if (test := block.for_type(resource_type))]
        if self.needs_all:
            return _all_of(tests) if len(tests) == len(self.blocks) else None
        if always in tests:
            return always
        if len(tests) > 1:
            return lambda subject: any(test(subject) for test in tests)
        return tests[0] if tests else None


@dataclass(frozen=True, slots=True)
class Match:
    """In a scan, a block that names users, roles or only other operations never applies."""

    _included: _Filter
    _excluded: _Filter
    _policy_namespace: str

    @property
    def needs_user(self) -> bool:
        return any(block.needs_user for block in self._included.blocks + self._excluded.blocks)

    @property
    def written_kinds(self) -> dict[str, KindPattern]:
        return {text: kind for block in self._included.blocks for text, kind in block.kinds.items()}

    def kinds(self, *, generated: bool = False) -> tuple[KindSelector, ...]:
        """The kinds of stored object that it can select."""
        blocks = [block for block in self._included.blocks if block.possible]
        if self._included.needs_all and blocks != self._included.blocks:
            return ()
        kinds = {text: kind for block in blocks for text, kind in block.kinds.items()}
        return tuple(
            KindSelector(text, kind.matches_own if generated else kind.matches, generated)
            for text, kind in kinds.items()
            if kind.selects_objects
        )

    def fitting_blocks(self, resource_type: ResourceType) -> list[bool]:
        blocks = (*self._included.blocks, *self._excluded.blocks)
        return [block.for_type(resource_type) is not None for block in blocks]

    def for_type(self, resource_type: ResourceType) -> Predicate | None:
        """None if no object of the type is selected. A test may raise EvaluationError."""
        included = self._included.for_type(resource_type)
        excluded = self._excluded.for_type(resource_type)
        if included is None or excluded is always:
            return None
        tests = [included]
        if policy_namespace := self._policy_namespace:
            tests.insert(0, lambda subject: subject.ref.namespace == policy_namespace)
        if excluded:
            tests.append(lambda subject: not excluded(subject))
        return _all_of(tests)


def compile_match(
    owner: Field, policy_namespace: str = "", *, any_operation: bool = False
) -> Match:
    """Reads the `match` and `exclude` of a rule, or of an exception's spec."""
    included, excluded = owner["match"].required(), owner["exclude"]
    # Where a suite names no user, Kyverno's CLI lets a rule match whoever it asks for.
    any_user = not any_operation
    return Match(
        _filter(included, any_operation, any_user),
        _filter(excluded, any_operation, any_user=False),
        policy_namespace,
    )


def compile_cleanup_match(field: Field, policy_namespace: str = "") -> Match:
    """One side of a cleanup policy, where a namespaceSelector tests Namespaces too."""

    def with_own_labels(block: _Block, written: Field) -> _Block:
        selects = compile_selector(written["resources"]["namespaceSelector"], wildcards=True)
        return block._replace(
            own_labels_test=lambda subject: selects(
                {NAME_LABEL: subject.ref.name, **_metadata(subject, "labels")}
            )
        )

    plain = _filter(field.required(), any_operation=True, any_user=False)
    blocks = list(map(with_own_labels, plain.blocks, blocks_of(field)))
    return Match(plain._replace(blocks=blocks), _Filter([], needs_all=False), policy_namespace)


def blocks_of(field: Field) -> list[Field]:
    """The blocks that count: those of `any`, else those of `all`, else the field itself."""
    return field["any"].elements() or field["all"].elements() or [field]


def _filter(field: Field, any_operation: bool, any_user: bool) -> _Filter:
    field.only("any", "all", "resources", *_USER_FIELDS)
    for block in field["any"].elements() + field["all"].elements():
        block.only("resources", *_USER_FIELDS)
    blocks = [_block(each, any_operation, any_user) for each in blocks_of(field)]
    return _Filter(blocks, needs_all=not field["any"].elements())


def _block(field: Field, any_operation: bool, any_user: bool) -> _Block:
    wanted = field["resources"].only(*_RESOURCE_FIELDS)
    operations = [
        each.choice("CREATE", "UPDATE", "DELETE", "CONNECT")
        for each in wanted["operations"].elements()
    ]
    kinds = {text: parse_kind(text) for text in wanted["kinds"].texts()}
    tests, namespace_test = _object_tests(wanted), _namespace_test(wanted["namespaceSelector"])
    needs_user = any(field[name].elements() for name in _USER_FIELDS)
    is_empty = not (kinds or tests or namespace_test or operations)
    on_operation = any_operation or not operations or current_operation() in operations
    possible = on_operation and not is_empty and not needs_user
    if request := current_request():
        if needs_user:
            fits = selects_user(field, request.user) if request.user else any_user and not is_empty
            possible = on_operation and fits
        if request.subresource:
            kinds = {
                text: for_subresource(kind, request.subresource) for text, kind in kinds.items()
            }
    return _Block(kinds, tests, namespace_test, needs_user, possible)


def _object_tests(wanted: Field) -> list[Predicate]:
    tests: list[Predicate] = []
    if wanted["name"].text():
        tests.append(_one_of([wanted["name"].text()], lambda subject: subject.ref.name))
    if names := wanted["names"].texts():
        tests.append(_one_of(names, lambda subject: subject.ref.name))
    if namespaces := wanted["namespaces"].texts():
        tests.append(_one_of(namespaces, _namespace_name))
    annotations = wanted["annotations"]
    tests += [_annotated(key, annotations[key].text()) for key in annotations.mapping()]
    if wanted["selector"].present:
        selects = compile_selector(wanted["selector"], wildcards=True)
        tests.append(lambda subject: selects(_metadata(subject, "labels")))
    return tests


def _namespace_test(field: Field) -> Predicate | None:
    if not field.present:
        return None
    selects = compile_selector(field, wildcards=True)
    return lambda subject: selects(
        subject.lookups.namespace_labels(subject.ref.namespace) if subject.ref.namespace else {}
    )


def _namespace_name(subject: Subject) -> str:
    return subject.ref.name if subject.ref.kind == "Namespace" else subject.ref.namespace


def _metadata(subject: Subject, name: str) -> Mapping[str, Any]:
    values = subject.resource["metadata"].get(name)
    return values if isinstance(values, dict) else {}


def _one_of(patterns: list[str], text_of: Callable[[Subject], str]) -> Predicate:
    wildcards = [compile_wildcard(each) for each in patterns]
    return lambda subject: any(fits(text_of(subject)) for fits in wildcards)


def _annotated(key: str, value: str) -> Predicate:
    key_fits, value_fits = compile_wildcard(key), compile_wildcard(value)
    return lambda subject: any(
        key_fits(name) and isinstance(text, str) and value_fits(text)
        for name, text in _metadata(subject, "annotations").items()
    )


def _all_of(tests: list[Predicate]) -> Predicate:
    needed = [test for test in tests if test is not always]
    if len(needed) > 1:
        return lambda subject: all(test(subject) for test in needed)
    return needed[0] if needed else always
