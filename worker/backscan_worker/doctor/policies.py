"""Checks the policy folders, without letting them change the store."""

from collections.abc import Iterable, Iterator

from backscan.errors import InputError
from backscan.files.documents import Document
from backscan.objects import qualified_name
from backscan.text import counted
from backscan_models.tables import Readiness, StoredDocument
from backscan_tasks.policy_store.folder_content import read_folders
from backscan_tasks.policy_store.selection import Selection, pinned_selection
from backscan_tasks.policy_store.status import RBAC_GRANTED, conditions_of
from backscan_tasks.policy_store.store import storable_documents
from backscan_tasks.runs.jobs import health_job
from backscan_tasks.settings import Settings
from backscan_worker.doctor.checks import Check, CheckStatus, failure

_REMEDY = "correct the file, or its path under `policies`; `backscan lint PATH` says more"
_STORE_REMEDY = "correct or remove it; the setting all_rules runs admission-only rules"


def check_folders(settings: Settings) -> tuple[Selection, list[Check]]:
    """Also gives the policies that the folders hold."""
    documents, unread, *_ = read_folders(settings.policies)
    storable = list(storable_documents(documents))
    errors = [*unread, *(each for each in storable if isinstance(each, InputError))]
    selection = pinned_selection(
        [each for each in storable if isinstance(each, Document)],
        all_rules=settings.all_rules,
        default_registry=settings.default_registry,
    )
    errors += selection.compiled.broken.values()
    faults = [failure("policies", error, _REMEDY) for error in errors]
    faults += [
        Check("policies", CheckStatus.FAILED, each, _REMEDY) for each in _problems(selection)
    ]
    return selection, faults or [_summary(settings, selection)]


def check_store(rows: Iterable[StoredDocument]) -> Iterator[Check]:
    """What is stored and yet does not run, or not as its author last wrote it."""
    for row in rows:
        # Permissions have their own check.
        if row.state == Readiness.NOT_RUN or row.refusal or _is_not_run(row):
            status = CheckStatus.WARNING if row.state == Readiness.NOT_RUN else CheckStatus.FAILED
            message = f"{row.kind} {qualified_name(row.namespace, row.name)}: {row.message}"
            yield Check("stored", status, message, _STORE_REMEDY, row.cluster)


def _is_not_run(row: StoredDocument) -> bool:
    unmet = [each["type"] for each in conditions_of(row.body) if each["status"] == "False"]
    return row.state == Readiness.NOT_READY and unmet != [RBAC_GRANTED]


def _problems(selection: Selection) -> Iterator[str]:
    """Beyond documents that do not compile."""
    yield from filter(None, map(selection.problem, selection.compiled.policies))
    if problem := health_job(selection).problem:
        yield problem


def _summary(settings: Settings, selection: Selection) -> Check:
    if not settings.policies:
        return Check("policies", CheckStatus.SKIPPED, "no folder is configured")
    paths = ", ".join(settings.policies)
    if not (selection.keys or selection.checks):
        remedy = "add policy files there, or correct `policies` in the settings"
        return Check("policies", CheckStatus.WARNING, f"there is no policy in {paths}", remedy)
    count = counted(len(selection.keys), "policy", "policies")
    return Check("policies", CheckStatus.OK, f"{count} in {paths}")
