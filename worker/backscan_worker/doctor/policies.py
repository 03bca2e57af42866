"""Checks the policy folders, without letting them change the store."""

from collections.abc import Iterator

from backscan.errors import InputError
from backscan.files.documents import Document
from backscan.text import counted
from backscan_tasks.deployment import Deployment
from backscan_tasks.jobs import health_job
from backscan_tasks.policies.folders import read_what_can_be_read
from backscan_tasks.policies.selection import Selection, pinned_selection
from backscan_tasks.policies.store import storable_documents
from backscan_worker.doctor.checks import Check, Status, failure

_REMEDY = "correct the file, or its path under `policies`; `backscan lint PATH` says more"


def check_folders(deployment: Deployment) -> tuple[Selection, list[Check]]:
    """Also gives the policies that the folders hold."""
    documents, errors = read_what_can_be_read(deployment.policies)
    storable = list(storable_documents(documents))
    errors += [each for each in storable if isinstance(each, InputError)]
    selection = pinned_selection([each for each in storable if isinstance(each, Document)])
    errors += selection.compiled.broken.values()
    faults = [failure("policies", error, _REMEDY) for error in errors]
    faults += [Check("policies", Status.FAILED, each, _REMEDY) for each in _problems(selection)]
    return selection, faults or [_summary(deployment, selection)]


def _problems(selection: Selection) -> Iterator[str]:
    """Beyond documents that do not compile."""
    yield from filter(None, map(selection.problem, selection.compiled.policies))
    if problem := health_job(selection).problem:
        yield problem


def _summary(deployment: Deployment, selection: Selection) -> Check:
    if not deployment.policies:
        return Check("policies", Status.SKIPPED, "no folder is configured")
    paths = ", ".join(deployment.policies)
    if not (selection.keys or selection.checks):
        remedy = "add policy files there, or correct `policies` in the settings"
        return Check("policies", Status.WARNING, f"there is no policy in {paths}", remedy)
    count = counted(len(selection.keys), "policy", "policies")
    return Check("policies", Status.OK, f"{count} in {paths}")
