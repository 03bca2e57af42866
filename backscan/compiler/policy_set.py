"""Policies compiled together with the exceptions and bindings that name them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from backscan.compiler.documents import check_companion, compile_policy, expiry_of
from backscan.errors import PolicyError
from backscan.files.documents import Document
from backscan.objects import Json, dig
from backscan.policies.compiled import Companions
from backscan.policies.policy import Policy
from backscan.policies.roles import (
    DocumentKey,
    Role,
    key_of,
    kind_of,
    placed,
    references,
    references_to,
)


@dataclass
class PolicySet:
    """Compiled policies, in a fixed order."""

    policies: dict[DocumentKey, Policy] = field(default_factory=dict)
    # Each policy and companion that was given, with its namespace settled.
    documents: dict[DocumentKey, Document] = field(default_factory=dict)
    # What did not compile. A policy is here too when one of its companions is.
    broken: dict[DocumentKey, PolicyError] = field(default_factory=dict)
    # Exceptions and bindings that name a policy which is not here, with that name.
    dangling: list[tuple[DocumentKey, str]] = field(default_factory=list)
    # Documents that are neither policies nor their companions.
    others: list[Document] = field(default_factory=list)
    # When the first of the exceptions that are in force ends.
    next_expiry: datetime | None = None
    # Whether admission-only policies and rules that need no user are run too.
    all_rules: bool = False

    @classmethod
    def compile(
        cls,
        documents: Iterable[Document],
        *,
        all_rules: bool = False,
        now: datetime | None = None,
        lenient: bool = False,
    ) -> "PolicySet":
        """Raises PolicyError. With `lenient`, errors in a spec go to `broken` instead."""
        compiled = cls(all_rules=all_rules)
        for document in documents:
            with located(document):
                compiled._add(document)
        compiled._compile(now or datetime.now(UTC))
        if compiled.broken and not lenient:
            raise next(iter(compiled.broken.values()))
        return compiled

    def current(self) -> "PolicySet":
        """This set or, once one of its exceptions has expired, the set that follows it."""
        if self.next_expiry is None or datetime.now(UTC) < self.next_expiry:
            return self
        return self._successor.current()

    @cached_property
    def _successor(self) -> "PolicySet":
        return PolicySet.compile(self.documents.values(), all_rules=self.all_rules, lenient=True)

    @property
    def global_entries(self) -> dict[str, Json]:
        return {key.name: self.documents[key].body for key in self.keys(Role.GLOBAL_ENTRY)}

    def keys(self, *roles: Role) -> list[DocumentKey]:
        chosen = (key for key in self.documents if key.role in roles)
        return sorted(chosen, key=lambda key: (key.namespace, key.name, key.kind))

    def _add(self, document: Document) -> None:
        kind = kind_of(document.body)
        if kind is None:
            self.others.append(document)
            return
        body = placed(document.body, kind)
        key = key_of(body)
        first = self.documents.setdefault(key, document._replace(body=body))
        if first.body != body:
            raise PolicyError(
                f"is also defined, differently, at {first.file}:{first.line}",
                field="metadata.name",
                remedy="rename or remove one of them",
            )

    def _compile(self, now: datetime) -> None:
        naming: dict[tuple[str, str], list[DocumentKey]] = defaultdict(list)
        for key in self.keys(Role.EXCEPTION, Role.BINDING, Role.GLOBAL_ENTRY):
            with self._recording_failure(key) as body:
                if key.role is not Role.GLOBAL_ENTRY:
                    for reference in references(body):
                        naming[reference].append(key)
                check_companion(body)
        known: set[tuple[str, str]] = set()
        for key in self.keys(Role.POLICY):
            known |= references_to(key)
            named_by = sorted({each for ref in references_to(key) for each in naming.get(ref, ())})
            # Running a policy without one of its exceptions could write where it must not.
            if failed := [each for each in named_by if each in self.broken]:
                self.broken[key] = self.broken[failed[0]]
                continue
            with self._recording_failure(key) as body:
                companions = self._companions(named_by, now)
                self.policies[key] = compile_policy(body, companions, all_rules=self.all_rules)
        self.dangling = [
            (key, reference[1])
            for reference, keys in naming.items()
            if reference not in known
            for key in dict.fromkeys(keys)
        ]

    def _companions(self, keys: list[DocumentKey], now: datetime) -> Companions:
        exceptions = []
        for body in (self.documents[key].body for key in keys if key.role is Role.EXCEPTION):
            expiry = expiry_of(body)
            if expiry and expiry <= now:
                continue
            exceptions.append(body)
            if expiry:
                self.next_expiry = min(expiry, self.next_expiry or expiry)
        bindings = tuple(self.documents[key].body for key in keys if key.role is Role.BINDING)
        return Companions(tuple(exceptions), bindings)

    @contextmanager
    def _recording_failure(self, key: DocumentKey) -> Iterator[Json]:
        try:
            with located(self.documents[key]):
                yield self.documents[key].body
        except PolicyError as error:
            self.broken[key] = error


@contextmanager
def located(document: Document) -> Iterator[None]:
    """Adds the document's place and name to a PolicyError."""
    try:
        yield
    except PolicyError as error:
        if not error.file:
            error.file, error.line = document.file, document.line
            if name := dig(document.body, "metadata", "name"):
                error.subject = f"{document.body.get('kind')} {name}"
        raise
