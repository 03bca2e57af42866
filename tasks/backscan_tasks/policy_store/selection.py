"""The policies, exceptions and health checks that a run can be given."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec
from sqlmodel import Session

from backscan.compiler.policy_set import PolicySet
from backscan.digests import digest_of
from backscan.errors import InputError, PolicyError
from backscan.files.documents import Document
from backscan.health.checks import HealthChecks
from backscan.health.entries import is_health_document
from backscan.objects import dig
from backscan.policies.compiled import FOR_PLANS
from backscan.policies.plan_rule import PlanRule
from backscan.policies.policy import Policy
from backscan.policies.roles import DocumentKey, Role, key_of
from backscan.policies.schedules import schedule_of
from backscan.policies.ttl import ttl_policy
from backscan.values.images import DEFAULT_REGISTRY
from backscan.values.wildcards import wildcard_match
from backscan_models.queries.documents import documents_for, unread_for
from backscan_models.runs.records import find_cluster
from backscan_models.tables import Action, Origin, StoredDocument
from backscan_tasks.policy_store.strategy import bare
from backscan_tasks.settings import Settings

IGNORED = "ignored: its namespace is not in the setting exception_namespaces"


@dataclass(slots=True)
class Selection:
    compiled: PolicySet
    checks: list[Document]
    # Exactly the policy store's content, with nothing added from the command line.
    stored: bool = False
    default_registry: str = DEFAULT_REGISTRY
    # Why the latest versions of some stored policies were refused.
    refusals: dict[DocumentKey, str] = field(default_factory=dict)
    generations: dict[DocumentKey, int] = field(default_factory=dict)
    # Why some documents may be missing or out of date.
    gaps: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # For the kinds that `checks` say nothing of.
    fallback_checks: list[Document] = field(default_factory=list)

    @property
    def keys(self) -> list[DocumentKey]:
        """Every policy, whether or not it compiles."""
        return self.compiled.keys(Role.POLICY)

    @property
    def is_in_doubt(self) -> bool:
        """An exception that should hold may be missing."""
        return bool(self.gaps) or any(key.role is Role.EXCEPTION for key in self.compiled.broken)

    def health_checks(self) -> HealthChecks:
        """Raises PolicyError."""
        layers = map(HealthChecks.compile, (self.fallback_checks, self.checks))
        return HealthChecks({kind: e for layer in layers for kind, e in layer.entries.items()})

    def add_ttl_policy(self, settings: Settings) -> None:
        document = Document(ttl_policy(settings.ttl_kinds))
        if key_of(document.body) not in self.compiled.documents:
            documents = msgspec.json.encode([*self.compiled.documents.values(), document])
            self.compiled = _compiled(documents, self.compiled.all_rules).current()

    def is_timed(self, key: DocumentKey) -> bool:
        """Whether workers run it only when its schedule says so, or when it is named."""
        policy = self.compiled.policies.get(key)
        return any(rule.timed for rule in policy.plan_rules) if policy else False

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
        return self.refusals.get(key, "")

    def digest(self, key: DocumentKey) -> str:
        """Changes with all that the policy's verdicts rest on. Empty if it does not compile."""
        policy = self.compiled.policies.get(key)
        return digest_of([policy.digest, self.default_registry]) if policy else ""

    def does(self, action: Action, key: DocumentKey, *, scheduled: bool = True) -> bool:
        """Whether the policy has anything to do in a scan, or in a plan."""
        policy = self.compiled.policies.get(key)
        if policy is None:
            return action in _likely_actions(key, self.compiled.documents[key])
        if action is Action.SCAN:
            return bool(policy.validation.kinds or unsupported_rules(policy))
        return any(not scheduled or rule.scheduled for rule in policy.plan_rules)

    def concerned(self, action: Action) -> list[DocumentKey]:
        """For a run on demand. It takes idle policies too, to say why they are left out."""
        broken = self.compiled.broken
        return [key for key in self.keys if key not in broken or self.does(action, key)]

    def documents_of(self, keys: Iterable[DocumentKey]) -> list[Document]:
        """What a run of those policies must pin."""
        others = set(self.keys) - set(keys)
        kept = [each for key, each in self.compiled.documents.items() if key not in others]
        return [*kept, *self.checks]

    def replacing(
        self, documents: Sequence[Document], notes: Sequence[str] = (), gaps: Sequence[str] = ()
    ) -> "Selection":
        """Other documents, for one command. One that does not load is a gap of the run."""
        other = pinned_selection(
            documents, all_rules=self.compiled.all_rules, default_registry=self.default_registry
        )
        other.refusals = self.refusals
        other.notes, other.gaps = [*self.notes, *notes], [*self.gaps, *gaps]
        return other

    def warnings(self) -> Iterator[str]:
        yield from self.notes
        for key, name in self.compiled.dangling:
            yield f"{key} names the policy {name!r}, which is not among the policies"
        for key, error in self.compiled.broken.items():
            if key.role is not Role.POLICY:
                yield f"{key} did not load: {error}"


def unsupported_rules(policy: Policy) -> list[str]:
    return [_not_run(*each[:2]) for each in policy.validation.left_out if each.is_unsupported]


def unscheduled_rules(policy: Policy) -> list[str]:
    """Each rule that by its own terms is for no scheduled run, with the reason."""
    left_out = (each for each in policy.validation.left_out if not each.is_unsupported)
    reasons = [(rule, reason) for rule, reason, _ in left_out if reason != FOR_PLANS]
    reasons += [(e.name, why_unscheduled(e)) for e in policy.plan_rules if not e.scheduled]
    return list(dict.fromkeys(_not_run(rule, reason) for rule, reason in reasons))


def why_unscheduled(rule: PlanRule) -> str:
    if rule.why_idle:
        return rule.why_idle
    if rule.admission:
        return "it mutates on admission, so only `backscan plan --retrofit` runs it"
    return "it does not ask to run on existing objects, so only `backscan plan` runs it"


def _not_run(rule: str, reason: str) -> str:
    return f"rule {rule} is not run: {reason}" if rule else f"not run: {reason}"


def no_policies() -> Selection:
    return Selection(PolicySet(), [])


def pinned_selection(
    documents: Sequence[Document], *, all_rules: bool, default_registry: str
) -> Selection:
    checks, others = _checks_and_others(documents)
    compiled = _compiled(msgspec.json.encode(others), all_rules).current()
    return Selection(compiled, checks, default_registry=default_registry)


def stored_selection(
    session: Session, settings: Settings, cluster: str = "", trusted: Collection[DocumentKey] = ()
) -> Selection:
    """The exceptions among `trusted` count whatever their namespace."""
    rows = documents_for(session, cluster)
    barred = [key for key, row in rows.items() if is_ignored(row, settings) and key not in trusted]
    kept = [Document(bare(row.body), row.file) for key, row in rows.items() if key not in barred]
    selection = pinned_selection(
        kept, all_rules=settings.all_rules, default_registry=settings.default_registry
    )
    if settings.ttl:
        selection.add_ttl_policy(settings)
    selection.stored = True
    selection.generations = {key: row.generation for key, row in rows.items()}
    selection.notes = [f"{key} is {IGNORED}" for key in barred]
    selection.gaps = [row.message for row in unread_for(session, cluster)]
    for key, row in rows.items():
        if row.refusal and row.role == Role.POLICY:
            selection.refusals[key] = row.refusal
        elif row.refusal:
            selection.gaps.append(row.refusal)
    return selection


def is_ignored(row: StoredDocument, settings: Settings) -> bool:
    is_installed = row.origin == Origin.CLUSTER
    return row.role == Role.EXCEPTION and not is_allowed(row.namespace, settings, is_installed)


def given_selection(documents: Sequence[Document], settings: Settings) -> Selection:
    """From files on the command line. Raises InputError for any that does not load."""
    checks, others = _checks_and_others(documents)
    compiled = PolicySet.compile(others, all_rules=settings.all_rules)
    exceptions = compiled.keys(Role.EXCEPTION)
    barred = [
        key for key in exceptions if not is_allowed(key.namespace, settings, is_installed=False)
    ]
    if barred:
        kept = [each for key, each in compiled.documents.items() if key not in barred]
        compiled = PolicySet.compile([*kept, *compiled.others], all_rules=settings.all_rules)
    return Selection(
        compiled,
        checks,
        default_registry=settings.default_registry,
        notes=[f"{key} is {IGNORED}" for key in barred],
    )


def unknown_policy(name: str, problems: Sequence[str] = ()) -> InputError:
    remedy = "`backscan policy list` shows the stored ones; a namespaced one is NAMESPACE/NAME"
    return InputError(f"there is no policy named {name!r}", remedy="; ".join(problems) or remedy)


def _checks_and_others(documents: Sequence[Document]) -> tuple[list[Document], list[Document]]:
    checks = [each for each in documents if is_health_document(each.body)]
    return checks, [each for each in documents if not is_health_document(each.body)]


@lru_cache(maxsize=16)
def _compiled(encoded: bytes, all_rules: bool) -> PolicySet:
    documents = [Document(*each) for each in msgspec.json.decode(encoded)]
    return PolicySet.compile(documents, all_rules=all_rules, lenient=True)


def is_allowed(namespace: str, settings: Settings, is_installed: bool) -> bool:
    patterns = settings.exception_namespaces
    if patterns is None:
        return not is_installed
    return any(wildcard_match(pattern, namespace) for pattern in patterns)


def _likely_actions(key: DocumentKey, document: Document) -> set[Action]:
    """The runs that a policy would be part of if it compiled."""
    rules = dig(document.body, "spec", "rules")
    if not isinstance(rules, list) or not rules:
        return {Action.PLAN if key.is_only_for_plans else Action.SCAN}
    return {
        Action.PLAN if dig(rule, "mutate") or dig(rule, "generate") else Action.SCAN
        for rule in rules
    }


def selection_for(
    session: Session, settings: Settings, cluster: str, folder_problems: Sequence[str]
) -> Selection:
    """The stored policies for a cluster, with all that is known to be wrong with them."""
    selection = stored_selection(session, settings, cluster)
    selection.gaps += folder_problems
    if any(each.name == cluster and each.installed_policies for each in settings.clusters):
        row = find_cluster(session, cluster)
        never = ["the installed policies have not been read yet"]
        selection.gaps += row.import_problems if row and row.imported_at else never
    return selection
