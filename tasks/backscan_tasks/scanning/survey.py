"""A run's first step: what the cluster serves, what may be read, and what must be listed."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
from sqlalchemy import delete
from sqlmodel import col

from backscan.cluster.builtin import builtin_types
from backscan.cluster.catalog import Catalog, ResourceType
from backscan.health.workloads import is_workload
from backscan.objects import Ref
from backscan.policies.needed_kinds import selected_types, unserved
from backscan_models import runs
from backscan_models.health_rows import forget_health
from backscan_models.keys import key_prefix
from backscan_models.lanes import HEALTH_LANE, lane_of
from backscan_models.standing import Revision
from backscan_models.tables import Action, Job, Listing, Resolution, Trigger
from backscan_tasks.jobs import not_ready
from backscan_tasks.policies.access import AccessReviewer
from backscan_tasks.policies.removal import withdrawals
from backscan_tasks.policies.status import reconcile
from backscan_tasks.scanning.parts import Part, lanes_of
from backscan_tasks.scope import RunScope


def survey(scope: RunScope) -> list[Listing]:
    catalog = scope.cluster.catalog()
    if scope.run.trigger != Trigger.COMMAND:
        _review_access(scope, catalog)
    listings = _listings(scope, catalog)
    with scope.writing() as session:
        session.exec(delete(Listing).where(col(Listing.run_id) == scope.run.id))
        session.add_all(listings)
        runs.remark(session, scope.run.id, gaps=catalog.gaps, notes=_unserved(scope, catalog))
    _withdraw_from_unlisted(scope, catalog, listings)
    return listings


def _review_access(scope: RunScope, catalog: Catalog) -> None:
    namespace = scope.run.namespace
    reviewer = AccessReviewer(scope.live, catalog, scope.deployment, namespace)
    policies = scope.policies(Action.SCAN) | scope.policies(Action.PLAN)
    reviews = {key: reviewer.review(policy) for key, policy in policies.items()}
    with scope.writing() as session:
        for key, access in reviews.items():
            for action, missing in access.missing.items():
                if missing and (job := session.get(Job, (scope.run.id, lane_of(action, key)))):
                    reason = f"backscan may not {', '.join(missing)}"
                    job.problem = not_ready(key.qualified_name, reason)
    if not namespace:
        with scope.database.writing() as session:
            reconcile(session, scope.deployment, scope.cluster_row.name, reviews)


def _listings(scope: RunScope, catalog: Catalog) -> list[Listing]:
    wanted: dict[tuple[str, str], dict[ResourceType, list[str]]] = defaultdict(dict)
    for lane, resource_type in _needs(scope, catalog):
        policy_namespace = scope.jobs[lane].namespace
        if scope.run.namespace in ("", policy_namespace or scope.run.namespace):
            versions = wanted[resource_type.group, resource_type.kind]
            versions.setdefault(resource_type, []).append(lane)
    listings = []
    for (group, kind), versions in sorted(wanted.items()):
        parts = [Part(each, tuple(lanes)) for each, lanes in versions.items()]
        # Namespaced policies of one namespace need no right to list the others.
        homes = {scope.jobs[lane].namespace for part in parts for lane in part.lanes}
        namespace = scope.run.namespace or (homes.pop() if len(homes) == 1 else "")
        if parts[0].type.namespaced or not namespace:
            listing = Listing(run_id=scope.run.id, api_group=group, kind=kind, namespace=namespace)
            listing.parts = msgspec.to_builtins(parts)
            listings.append(listing)
    return listings


def _needs(scope: RunScope, catalog: Catalog) -> Iterator[tuple[str, ResourceType]]:
    for key, policy in scope.policies(Action.SCAN).items():
        lane = lane_of(Action.SCAN, key)
        yield from ((lane, each) for each in selected_types(policy.scans, catalog))
    if _checks_health(scope):
        built_in = {each.group for each in builtin_types()}

        def is_checked(each: ResourceType) -> bool:
            is_custom = scope.run.trigger == Trigger.COMMAND and each.group not in built_in
            return is_workload(each) or scope.checks.covers(each) or is_custom

        types = selected_types(is_checked, catalog) if catalog.is_live else catalog.types
        yield from ((HEALTH_LANE, each) for each in types)


def _checks_health(scope: RunScope) -> bool:
    return HEALTH_LANE in scope.jobs and bool(scope.jobs[HEALTH_LANE].digest)


def _unserved(scope: RunScope, catalog: Catalog) -> Iterator[str]:
    asked = {key: [*each.validation.kinds] for key, each in scope.policies(Action.SCAN).items()}
    for key, policy in scope.policies(Action.PLAN).items():
        for rule in policy.mutations:
            asked.setdefault(key, []).extend([*rule.triggers, *rule.targets])
    for key, selectors in asked.items():
        for kind in unserved(selectors, catalog):
            yield f"policy {key.qualified_name} names {kind}, which this cluster does not serve"


def _withdraw_from_unlisted(scope: RunScope, catalog: Catalog, listings: list[Listing]) -> None:
    """Ends results on kinds that have gone from the cluster, or from a policy's reach."""
    run, lanes = scope.run, scope.revisions(Action.SCAN).keys()
    listed = {(lane, each.api_group, each.kind) for each in listings for lane in lanes_of(each)}
    served = {(each.group, each.kind) for each in catalog.types}

    def is_unlisted(lane: str, group: str, kind: str) -> bool:
        return (lane, group, kind) not in listed and group not in catalog.stale_groups

    def is_chosen(revision: Revision, group: str, kind: str) -> bool:
        return revision.lane in lanes and is_unlisted(revision.lane, group, kind)

    def is_unchecked(_key: bytes, ref: Ref, _stored: bool) -> bool:
        return is_unlisted(HEALTH_LANE, ref.group, ref.kind)

    with scope.database.reading() as session:
        updates = list(withdrawals(session, run.cluster_id, is_chosen, Resolution.POLICY_REMOVED))
    scope.record(
        each
        if (each.ref.group, each.ref.kind) in served
        else each._replace(ending=Resolution.DELETED)
        for each in updates
        if run.namespace in ("", each.ref.namespace)
    )
    if _checks_health(scope):
        with scope.writing() as session:
            forget_health(session, run, key_prefix(run.cluster_id), is_unchecked)
