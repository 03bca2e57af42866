"""The status controller: keeps each stored policy's conditions true to what is known."""

from collections.abc import Mapping

from sqlmodel import Session

from backscan.apirules.strategy import set_condition
from backscan.objects import Json, dig
from backscan.policies.roles import CEL_GROUP, DocumentKey
from backscan.text import bounded
from backscan_models.documents import documents_for, lock_documents
from backscan_models.tables import StoredDocument, now
from backscan_tasks.deployment import Deployment
from backscan_tasks.policies.access import Access, needs_access
from backscan_tasks.policies.selection import stored_selection
from backscan_tasks.policies.store import put_status

COMPILED = "Compiled"
RBAC_GRANTED = "RBACPermissionsGranted"
_REASONS = {"True": "Succeeded", "False": "Failed", "Unknown": "NotChecked"}


def reconcile(
    session: Session,
    deployment: Deployment,
    cluster: str = "",
    reviews: Mapping[DocumentKey, Access] | None = None,
) -> None:
    """Reconciles every policy that holds on a cluster, with new `reviews` of that cluster.

    Other clusters' last reviews are kept in the status, so that none has to wait for another.
    """
    lock_documents(session)
    selection = stored_selection(session, deployment, cluster)
    rows = documents_for(session, cluster)
    for key in selection.keys:
        row, policy = rows[key], selection.compiled.policies.get(key)
        names = [each.name for each in deployment.clusters if row.cluster in ("", each.name)]
        known = dict(dig(row.body, "status", "clusters") or {})
        if reviews and key in reviews:
            known[cluster] = _review_json(reviews[key])
        reviewed = {name: known[name] for name in names if name in known}
        problem = selection.problem(key)
        conditions = [_condition(COMPILED, "False" if problem else "True", problem)]
        if names:
            is_idle = policy is not None and not needs_access(policy)
            conditions.append(_access_condition([] if is_idle else names, reviewed))
        details = {"autogen": policy.validation.autogen if policy else {}, "clusters": reviewed}
        _write(row, conditions, {name: value for name, value in details.items() if value})


def conditions_of(body: Json) -> list[Json]:
    status = body.get("status")
    return dig(status, "conditionStatus", "conditions") or dig(status, "conditions") or []


def _write(row: StoredDocument, wanted: list[Json], details: Json) -> None:
    types = {each["type"] for each in wanted}
    conditions = [each for each in conditions_of(row.body) if each["type"] in types]
    for condition in wanted:
        conditions = set_condition(conditions, condition, now())
    unmet = [each["message"] for each in conditions if each["status"] != "True"]
    state = {"ready": not unmet, "conditions": conditions}
    put_status(row, ({"conditionStatus": state} if row.api_group == CEL_GROUP else state) | details)
    row.ready, row.message = not unmet, "; ".join(unmet)


def _review_json(access: Access) -> Json:
    missing = sorted({each for listed in access.missing.values() for each in listed})
    return {"missingPermissions": missing, "unservedKinds": access.unserved}


def _access_condition(names: list[str], reviewed: Mapping[str, Json]) -> Json:
    denials = [
        f"on {name}, backscan may not {', '.join(missing)}"
        for name in names
        if (missing := dig(reviewed, name, "missingPermissions"))
    ]
    if denials:
        return _condition(RBAC_GRANTED, "False", "; ".join(denials))
    if unchecked := [name for name in names if name not in reviewed]:
        return _condition(RBAC_GRANTED, "Unknown", f"not yet checked on {', '.join(unchecked)}")
    return _condition(RBAC_GRANTED, "True", "")


def _condition(name: str, status: str, message: str) -> Json:
    return {"type": name, "status": status, "reason": _REASONS[status], "message": bounded(message)}
