"""A suite's policies, compiled for each sort of request that it makes."""

from collections.abc import Sequence

from backscan.compiler.policy_set import PolicySet
from backscan.files.documents import Document
from backscan.objects import Json
from backscan.policies.admission import AdmissionRequest, User, admitting
from backscan.policies.origin import SourceRule, source_of
from backscan.policies.policy import Policy
from backscan.policies.roles import CLASSIC_GROUP, DocumentKey, Role, key_of, kind_of, placed
from backscan.suites.expectations import Expectation

_LONGEST_RULE_NAME = 63


class SuitePolicies:
    def __init__(self, documents: Sequence[Document], user: User | None) -> None:
        """Raises InputError. A policy that does not compile is in `first.broken`."""
        self._documents, self._user = documents, user
        self._compiled: dict[tuple[str, str, str], PolicySet] = {}
        self.first = self._compiled_for(AdmissionRequest())
        # As written, which is the order of their patches, but classic ones first.
        written = (key for key in self.first.documents if key.role is Role.POLICY)
        self.keys = sorted(written, key=lambda key: key.group != CLASSIC_GROUP)
        writing = {key for key, policy in self.first.policies.items() if policy.plan_rules}
        self.writing_keys = [key for key in self.keys if key in writing]

    def compiled(self, key: DocumentKey, request: AdmissionRequest) -> Policy | None:
        return self._compiled_for(request).policies.get(key)

    def document(self, key: DocumentKey) -> Json:
        body: Json = self.first.documents[key].body
        return body

    def source(self, key: DocumentKey) -> SourceRule | None:
        return source_of(self.document(key))

    def meant_by(self, expectation: Expectation) -> list[DocumentKey]:
        """The policy that it names, or else those that its rule was converted to."""
        converted = [key for key in self.keys if self._is_converted(key, expectation)]
        named = [key for key in self.keys if _is_named(key.qualified_name, expectation.policy)]
        # A rule's conversion may have taken the name of the policy that it came from.
        sources = ((key, self.source(key)) for key in named)
        named = [
            key
            for key, source in sources
            if not (source and expectation.rule and _is_named(source.policy, expectation.policy))
        ]
        kind = expectation.policy_kind
        preferred = [
            key
            for key in named
            if (key.kind.removeprefix("Namespaced") == kind if kind else key.group == CLASSIC_GROUP)
        ]
        return preferred or named or converted

    def _is_converted(self, key: DocumentKey, expectation: Expectation) -> bool:
        source = self.source(key)
        return (
            source is not None
            and _is_named(source.policy, expectation.policy)
            and expectation.rule in ("", *rule_names(source.rule))
        )

    def _compiled_for(self, request: AdmissionRequest) -> PolicySet:
        sort = request.operation, request.subresource, request.mode
        if sort not in self._compiled:
            with admitting(AdmissionRequest(*sort, self._user)):
                self._compiled[sort] = PolicySet.compile(
                    self._documents, all_rules=True, lenient=True
                )
        return self._compiled[sort]


def rule_names(written: str) -> tuple[str, ...]:
    """Its own name, and those of its autogen copies."""
    copies = (f"autogen-{written}", f"autogen-cronjob-{written}")
    return written, *(each[:_LONGEST_RULE_NAME] for each in copies)


def _is_named(qualified_name: str, name: str) -> bool:
    return name in (qualified_name, qualified_name.rpartition("/")[2])


class Replacements:
    """Policies that run in place of a suite's own: their namesakes, or their conversions."""

    def __init__(self, documents: Sequence[Document]) -> None:
        """Raises InputError."""
        self._all = PolicySet.compile(documents, lenient=True)
        self._companions = [
            each for key, each in self._all.documents.items() if key.role is not Role.POLICY
        ]
        self._by_name: dict[str, list[Document]] = {}
        for key, document in self._all.documents.items():
            if key.role is Role.POLICY:
                source = source_of(document.body)
                name = source.policy if source else key.qualified_name
                self._by_name.setdefault(name, []).append(document)

    def applied_to(self, documents: Sequence[Document]) -> list[Document]:
        """A policy that has no replacement is dropped, so that it cannot pass for one."""
        kept: list[Document] = []
        for each in documents:
            if kind := kind_of(each.body):
                key = key_of(placed(each.body, kind))
                if key.role is Role.POLICY:
                    kept += self._by_name.get(key.qualified_name, ())
                elif key not in self._all.documents:
                    kept.append(each)
        return kept + self._companions
