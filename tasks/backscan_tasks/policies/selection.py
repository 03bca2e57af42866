"""The policies, exceptions and health checks that a run can be given."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec
from sqlmodel import Session

from backscan.compiler.policy_set import PolicySet
from backscan.errors import InputError, PolicyError
from backscan.files.documents import Document
from backscan.health.entries import is_health_document
from backscan.objects import dig
from backscan.policies.roles import DocumentKey, Role
from backscan.policies.schedules import schedule_of
from backscan.values.wildcards import wildcard_match
from backscan_models.documents import documents_for
from backscan_models.runs import find_cluster
from backscan_models.tables import Action, Origin
from backscan_tasks.deployment import Deployment
from backscan_tasks.policies.strategy import bare


@dataclass(slots=True)
class Selection:
    compiled: PolicySet
    checks: list[Document]
    # Exactly the policy store's content, with nothing added from the command line.
    stored: bool = False
    generations: dict[DocumentKey, int] = field(default_factory=dict)
    # Why some documents may be missing or out of date.
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def keys(self) -> list[DocumentKey]:
        """Every policy, whether or not it compiles."""
        return self.compiled.keys(Role.POLICY)

    @property
    def is_in_doubt(self) -> bool:
        """An exception that should hold may be missing."""
        return bool(self.gaps) or any(key.role is Role.EXCEPTION for key in self.compiled.broken)

    def named(self, names: Iterable[str]) -> list[DocumentKey]:
        wanted = set(names)
        return [key for key in self.keys if key.qualified_name in wanted]

    def problem(self, key: DocumentKey) -> str:
        """Why a policy did not load, if it did not."""
        if error := self.compiled.broken.get(key):
            return str(error)
        try:
            schedule_of(self.compiled.documents[key].body)
        except PolicyError as error:
            return str(error)
        return ""

    def does(self, action: Action, key: DocumentKey, *, scheduled: bool = True) -> bool:
        """Whether the policy has anything to do in a scan, or in a plan."""
        policy = self.compiled.policies.get(key)
        if policy is None:
            return action in _likely_actions(key, self.compiled.documents[key])
        if action is Action.SCAN:
            return bool(policy.validation.kinds)
        return any(not scheduled or rule.scheduled for rule in policy.mutations)

    def concerned(self, action: Action) -> list[DocumentKey]:
        """For a run on demand. It takes idle policies too, to say why they are left out."""
        broken = self.compiled.broken
        return [key for key in self.keys if key not in broken or self.does(action, key)]

    def documents_of(self, keys: Iterable[DocumentKey]) -> list[Document]:
        """What a run of those policies must pin."""
        others = set(self.keys) - set(keys)
        kept = [each for key, each in self.compiled.documents.items() if key not in others]
        return [*kept, *self.checks]

    def warnings(self) -> Iterator[str]:
        yield from self.notes
        for key, name in self.compiled.dangling:
            yield f"{key} names the policy {name!r}, which is not among the policies"
        for key, error in self.compiled.broken.items():
            if key.role is not Role.POLICY:
                yield f"{key} did not load: {error}"


def pinned_selection(documents: Sequence[Document]) -> Selection:
    checks, others = _checks_and_others(documents)
    return Selection(_compiled(msgspec.json.encode(others)).current(), checks)


def stored_selection(session: Session, deployment: Deployment, cluster: str = "") -> Selection:
    rows = documents_for(session, cluster)
    barred = [
        key
        for key, row in rows.items()
        if row.role == Role.EXCEPTION
        and not _is_allowed(key, deployment, installed=row.origin == Origin.CLUSTER)
    ]
    kept = [Document(bare(row.body), row.file) for key, row in rows.items() if key not in barred]
    selection = pinned_selection(kept)
    selection.stored = True
    selection.generations = {key: row.generation for key, row in rows.items()}
    selection.notes = [_ignored(key) for key in barred]
    return selection


def given_selection(documents: Sequence[Document], deployment: Deployment) -> Selection:
    """From files on the command line. Raises InputError for any that does not load."""
    checks, others = _checks_and_others(documents)
    compiled = PolicySet.compile(others)
    exceptions = compiled.keys(Role.EXCEPTION)
    barred = [key for key in exceptions if not _is_allowed(key, deployment, installed=False)]
    if barred:
        kept = [each for key, each in compiled.documents.items() if key not in barred]
        compiled = PolicySet.compile([*kept, *compiled.others])
    return Selection(compiled, checks, notes=[_ignored(key) for key in barred])


def unknown_policy(name: str, problems: Sequence[str] = ()) -> InputError:
    remedy = "`backscan policy list` shows the stored ones; a namespaced one is NAMESPACE/NAME"
    return InputError(f"there is no policy named {name!r}", remedy="; ".join(problems) or remedy)


def _checks_and_others(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    checks = [each for each in documents if is_health_document(each.body)]
    return checks, [each for each in documents if not is_health_document(each.body)]


@lru_cache(maxsize=4)
def _compiled(encoded: bytes) -> PolicySet:
    documents = [Document(*each) for each in msgspec.json.decode(encoded)]
    return PolicySet.compile(documents, lenient=True)


def _is_allowed(exception: DocumentKey, deployment: Deployment, *, installed: bool) -> bool:
    patterns = deployment.exception_namespaces
    if patterns is None:
        return not installed
    return any(wildcard_match(pattern, exception.namespace) for pattern in patterns)


def _ignored(exception: DocumentKey) -> str:
    return f"{exception} is ignored: its namespace is not in the setting exception_namespaces"


def _likely_actions(key: DocumentKey, document: Document) -> set[Action]:
    """The runs that a policy would be part of if it compiled."""
    rules = dig(document.body, "spec", "rules")
    if not isinstance(rules, list) or not rules:
        return {Action.PLAN if key.only_mutates else Action.SCAN}
    return {Action.PLAN if dig(rule, "mutate") else Action.SCAN for rule in rules}


def selection_for(
    session: Session, deployment: Deployment, cluster: str, folder_problems: Sequence[str]
) -> Selection:
    """The stored policies for a cluster, with all that is known to be wrong with them."""
    selection = stored_selection(session, deployment, cluster)
    selection.gaps += folder_problems
    if any(each.name == cluster and each.installed_policies for each in deployment.clusters):
        row = find_cluster(session, cluster)
        never = ["the installed policies have not been read yet"]
        selection.gaps += row.import_problems if row and row.imported_at else never
    return selection
