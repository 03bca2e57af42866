"""What keeps a change from being written, and what slows writes down."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from time import sleep

from msgspec.structs import replace

from backscan.changes.side_effects import UNSETTLED
from backscan.errors import InputError
from backscan.objects import Ref
from backscan.policies.roles import TTL_KIND
from backscan.values.wildcards import wildcard_match
from backscan_models.db.connection import Database
from backscan_models.runs.plans import failed_canaries
from backscan_models.tables import Action, ChangeRow, ClusterRow, now
from backscan_models.tables.job_keys import job_key_of
from backscan_tasks.policy_store.folders import folders_have_changed, sync_folders
from backscan_tasks.policy_store.selection import stored_selection
from backscan_tasks.remediation.stored_plan import StoredPlan
from backscan_tasks.runs.spec import Approval
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.settings import Settings

_ONLY_UNDER_APPLY = "workers write to clusters only under `remediation: apply`"
_IN_DOUBT = "some policy documents did not load, and one of them may be an exception"
_MOST_WRITERS = 100
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


class Safeguards:
    """Reads the settings and the stored policies afresh, so that an edit stops the next write.

    Without an `approval`, nobody has looked at the plan.
    """

    def __init__(
        self,
        database: Database,
        settings: Callable[[], Settings],
        plan: StoredPlan,
        approval: Approval | None,
    ) -> None:
        self._database, self.settings, self._plan = database, settings, plan
        self.approval = approval
        self._restless: list[str] = []
        with database.reading() as session:
            self._failed_canaries = {} if approval else failed_canaries(session, plan.run)

    def obstacles(self, changes: Iterable[ChangeRow]) -> list[str]:
        """For each change, the reason not to write it now, or nothing."""
        settings = self.settings()
        withdrawn = cache(lambda: self._withdrawn_jobs(settings))
        return [
            self._ban(settings, change)
            or self._held(settings, change, change.holds)
            or self._unattended_risk(change)
            or next(filter(None, map(withdrawn().get, sorted(change.job_keys))), "")
            for change in changes
        ]

    def held(self, change: ChangeRow, holds: Mapping[str, str]) -> str:
        return self._held(self.settings(), change, holds)

    def undo_obstacle(self, change: ChangeRow, *, is_rollback: bool) -> str:
        """A failed canary is rolled back even after workers have been told to stop."""
        settings = self.settings()
        return protection(settings, change.target) if is_rollback else self._ban(settings, change)

    def _ban(self, settings: Settings, change: ChangeRow) -> str:
        may_write = self.approval or settings.applies
        return protection(settings, change.target) if may_write else _ONLY_UNDER_APPLY

    def _held(self, settings: Settings, change: ChangeRow, holds: Mapping[str, str]) -> str:
        def is_allowed(hold: str) -> bool:
            if self.approval:
                return hold in self.approval.allowed
            policies = [
                pattern
                for each in settings.allow
                if hold in each.holds
                and _fits(each.clusters, self._plan.cluster_name)
                and _fits(each.kinds, change.kind)
                for pattern in each.policies
            ]
            return all(_fits(policies, cause["policy"]) for cause in change.causes)

        unmet = [hold for hold in holds if not is_allowed(hold)]
        reasons = "; ".join(f"{hold}: {holds[hold]}" for hold in unmet)
        flags = " ".join(f"--allow {hold}" for hold in unmet)
        remedy = f"to write it: `backscan apply {self._plan.id} {flags}`"
        return f"held for {reasons} ({remedy})" if unmet else ""

    def _unattended_risk(self, change: ChangeRow) -> str:
        if self.approval:
            return ""
        if not change.settles:
            return UNSETTLED
        for cause in change.causes:
            if plan := self._failed_canaries.get(cause["job_key"]):
                return f"the canary of plan {plan} failed, and {cause['policy']} is unchanged since"
        return _IN_DOUBT if self._plan.run.policies_in_doubt else ""

    def _withdrawn_jobs(self, settings: Settings) -> dict[str, str]:
        """The plan's jobs that the policy store no longer stands behind, each with the reason."""
        plan, pinned = self._plan, self._plan.policies.selection
        if not plan.run.stored:
            return {}
        if not self._restless and folders_have_changed(self._database, settings):
            self._restless = sync_folders(self._database, settings)
        # A person's own settings may say nothing of the exceptions that workers honour.
        trusted = pinned.compiled.documents.keys() if self.approval else ()
        as_planned = replace(
            settings, all_rules=plan.spec.all_rules, default_registry=plan.spec.default_registry
        )
        with self._database.reading() as session:
            stored = stored_selection(session, as_planned, plan.cluster_name, trusted)
        doubt = _IN_DOUBT if stored.is_in_doubt and not self.approval else ""
        reasons = {}
        for key in pinned.keys:
            if key.kind == TTL_KIND and self.approval:
                # A person may have asked for it with a flag, whatever the settings say.
                continue
            if key not in stored.compiled.documents:
                reason = f"policy {key.qualified_name} has been removed"
            elif stored.digest(key) != pinned.digest(key):
                reason = f"policy {key.qualified_name} or its exceptions have changed; plan again"
            else:
                reason = "; ".join(self._restless) or doubt or stored.refusals.get(key, "")
            reasons[job_key_of(Action.PLAN, key)] = reason
        return reasons


def check_workers_may_write(settings: Settings) -> None:
    if not settings.applies:
        raise InputError(_ONLY_UNDER_APPLY)


def protection(settings: Settings, ref: Ref) -> str:
    namespace = ref.name if (ref.api_version, ref.kind) == ("v1", "Namespace") else ref.namespace
    if namespace and _fits(settings.protected_namespaces, namespace):
        return f"namespace {namespace} is protected (see the setting protected_namespaces)"
    if namespace and namespace == _own_namespace():
        return f"namespace {namespace} is protected, since backscan runs in it"
    if _fits(settings.protected_kinds, ref.kind):
        return f"the kind {ref.kind} is protected (see the setting protected_kinds)"
    return ""


def wait_for_turn(writer: RunWriter, settings: Settings) -> None:
    """The rate limit, which all processes that write to a cluster share."""
    with writer.transaction() as session:
        cluster = session.get_one(ClusterRow, writer.run.cluster_id)
        pause = timedelta(seconds=1 / settings.writes_per_second)
        # Each writer books one turn at a time, so a later one comes from a wrong clock.
        turn = min(max(now(), cluster.next_write_at or now()), now() + _MOST_WRITERS * pause)
        cluster.next_write_at = turn + pause
    sleep(max(0, (turn - now()).total_seconds()))


def _fits(patterns: Iterable[str], name: str) -> bool:
    return any(wildcard_match(pattern, name) for pattern in patterns)


def _own_namespace() -> str:
    return os.environ.get("BACKSCAN_NAMESPACE") or _namespace_in(_OWN_NAMESPACE)


@cache
def _namespace_in(path: Path) -> str:
    with suppress(OSError):
        return path.read_text().strip()
    return ""
