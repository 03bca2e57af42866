"""The status controller: keeps each stored policy's conditions true to what is known."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from sqlmodel import Session

from backscan.apirules.strategy import set_condition
from backscan.objects import Json, dig
from backscan.policies.policy import Policy
from backscan.policies.roles import CEL_GROUP, DocumentKey, Role
from backscan.text import bounded
from backscan_models.db.locks import lock_documents
from backscan_models.queries.documents import documents_for
from backscan_models.tables import Action, Readiness, StoredDocument, now
from backscan_tasks.policy_store.access import Access, needs_access, triggered_rules
from backscan_tasks.policy_store.exception_rows import list_stored
from backscan_tasks.policy_store.selection import (
    IGNORED,
    Selection,
    is_ignored,
    stored_selection,
    unscheduled_rules,
    unsupported_rules,
)
from backscan_tasks.policy_store.store import put_status
from backscan_tasks.settings import Settings

COMPILED = "Compiled"
RBAC_GRANTED = "RBACPermissionsGranted"
RUNS = "Runs"
_REASONS = {"True": "Succeeded", "False": "Failed", "Unknown": "NotChecked"}


def reconcile(
    session: Session,
    settings: Settings,
    cluster: str = "",
    reviews: Mapping[DocumentKey, Access] | None = None,
) -> None:
    """Reconciles every policy that holds on a cluster, with new `reviews` of that cluster.

    Other clusters' last reviews are kept in the status, so that none has to wait for another.
    """
    lock_documents(session)
    selection = stored_selection(session, settings, cluster)
    rows = documents_for(session, cluster)
    # The ttl label's policy comes from the settings, and has no row.
    for key in filter(rows.__contains__, selection.keys):
        row, policy = rows[key], selection.compiled.policies.get(key)
        names = [each.name for each in settings.clusters if row.cluster in ("", each.name)]
        known = dict(dig(row.body, "status", "clusters") or {})
        if reviews and key in reviews:
            known[cluster] = _review_json(reviews[key])
        reviewed = {name: known[name] for name in names if name in known}
        problem = selection.problem(key)
        problem = problem if policy else f"not run: {problem}"
        conditions = [_condition(COMPILED, "False" if problem else "True", problem)]
        triggered = {each.name for each in triggered_rules(policy, settings)} if policy else set()
        if names:
            is_idle = policy is not None and not (triggered or needs_access(policy))
            conditions.append(_access_condition([] if is_idle else names, reviewed))
        unsupported = unsupported_rules(policy) if policy else []
        notes = [
            *(_rules_not_run(policy, triggered) if policy else ()),
            *_unserved(names, reviewed),
        ]
        is_not_run = bool(policy and not (unsupported or (triggered and names))) and _never_runs(
            selection, key, names, reviewed
        )
        if unsupported or is_not_run:
            reasons = unsupported or notes or ["not run: it has no rule for stored objects"]
            conditions.append(_condition(RUNS, "False", "; ".join(reasons)))
        details = {"autogen": policy.validation.autogen if policy else {}, "clusters": reviewed}
        _write(row, conditions, {name: value for name, value in details.items() if value})
        row.state = _state(conditions, is_not_run=is_not_run)
        row.message = bounded(
            "; ".join(filter(None, [row.message, *([] if is_not_run else notes)]))
        )
    for key, row in rows.items():
        if row.role != Role.POLICY:
            _reconcile_companion(row, selection.compiled.broken.get(key), settings)
    list_stored(session, rows, selection.compiled)


def conditions_of(body: Json) -> list[Json]:
    status = body.get("status")
    return dig(status, "conditionStatus", "conditions") or dig(status, "conditions") or []


def _reconcile_companion(row: StoredDocument, error: Exception | None, settings: Settings) -> None:
    if is_ignored(row, settings):
        row.state, row.message = Readiness.NOT_RUN, f"not run: it is {IGNORED}"
    else:
        row.message = bounded(f"not run: {error}" if error else row.refusal)
        row.state = Readiness.NOT_READY if row.message else Readiness.READY
    row.ready = not row.message


def _rules_not_run(policy: Policy, triggered: Collection[str]) -> list[str]:
    others = tuple(each for each in policy.plan_rules if each.name not in triggered)
    return unscheduled_rules(replace(policy, plan_rules=others))


def _never_runs(
    selection: Selection, key: DocumentKey, names: list[str], reviewed: Mapping[str, Json]
) -> bool:
    if names and all(dig(reviewed, name, "servesNoKind") for name in names):
        return True
    return not any(selection.does(action, key) for action in (Action.SCAN, Action.PLAN))


def _unserved(names: list[str], reviewed: Mapping[str, Json]) -> list[str]:
    absent = [set(dig(reviewed, name, "unservedKinds") or ()) for name in names]
    kinds = sorted(set.intersection(*absent)) if absent else []
    return [f"not run on {kind}, which no cluster serves" for kind in kinds]


def _state(conditions: list[Json], *, is_not_run: bool) -> Readiness:
    statuses = {each["status"] for each in conditions if not (is_not_run and each["type"] == RUNS)}
    if "False" in statuses:
        return Readiness.NOT_READY
    if is_not_run:
        return Readiness.NOT_RUN
    return Readiness.NOT_CHECKED if "Unknown" in statuses else Readiness.READY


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
    return {"missingPermissions": missing, "unservedKinds": access.unserved} | (
        {"servesNoKind": True} if access.is_idle else {}
    )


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
