"""A run's first step: what the cluster serves, what may be read, and what must be listed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import msgspec
from sqlalchemy import delete
from sqlmodel import col

from backscan.cluster.absence import with_undiscovered_groups
from backscan.cluster.builtin import builtin_types
from backscan.cluster.catalog import NAMESPACES, Catalog, ResourceType, unanswered_group
from backscan.cluster.protocol import Cluster
from backscan.errors import ForbiddenError
from backscan.health.workloads import is_workload
from backscan.policies.compiled import KindSelector
from backscan.policies.needed_kinds import other_versions, scanned_types, selected_types
from backscan.policies.roles import DocumentKey
from backscan.policies.unserved_kinds import unknown_kinds, unserved
from backscan_models.results.health import kinds_with_health
from backscan_models.runs import records as runs
from backscan_models.tables import Action, Listing
from backscan_models.tables.job_keys import HEALTH_JOB, job_key_of
from backscan_tasks.cluster_identity import check_identity
from backscan_tasks.policy_store.access import AccessReviewer
from backscan_tasks.policy_store.status import reconcile
from backscan_tasks.runs.jobs import not_ready
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.parts import Part
from backscan_tasks.scanning.unlisted_kinds import withdraw_from_unlisted
from backscan_tasks.settings import Settings

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


def survey(writer: RunWriter, policies: RunPolicies, cluster: Cluster, settings: Settings) -> None:
    catalog, named = cluster.catalog(), _named_kinds(writer, policies)
    live = cast("LiveCluster", cluster) if catalog.is_live else None
    if live:
        check_identity(writer.database, writer.cluster.name, live)
    if any(unserved(selectors, catalog) for selectors in named.values()):
        catalog = with_undiscovered_groups(cluster, catalog)
    if live and writer.spec.is_configured:
        _review_access(
            writer,
            policies,
            AccessReviewer(live, catalog, settings, writer.run.namespace),
            settings,
        )
    if _lacks_namespace(cluster, catalog, writer.run.namespace):
        writer.fall_short([f"there is no namespace {writer.run.namespace!r}"])
    checked = (
        list(_checked_types(writer, policies, catalog, live)) if policies.checks_health else []
    )
    listings = _listings(writer, policies, catalog, checked)
    with writer.transaction() as session:
        session.exec(delete(Listing).where(col(Listing.run_id) == writer.run.id))
        session.add_all(listings)
        for (action, key), selectors in named.items():
            policy = f"policy {key.qualified_name}"
            gaps = [f"{policy}: {gap}" for gap in unknown_kinds(selectors, catalog)]
            absent = unserved(selectors, catalog)
            notes = [f"{policy} names {kind}, which this cluster does not serve" for kind in absent]
            runs.remark(
                session, writer.run.id, gaps=gaps, notes=notes, job_key=job_key_of(action, key)
            )
    if policies.checks_health:
        groups = {group for group, _ in policies.checks.entries}
        stale = (e for e in catalog.stale_groups if e in groups or writer.spec.custom_kinds)
        writer.fall_short(map(unanswered_group, stale), [HEALTH_JOB])
    withdraw_from_unlisted(writer, policies, cluster, catalog, listings)


def _named_kinds(
    writer: RunWriter, policies: RunPolicies
) -> dict[tuple[Action, DocumentKey], list[KindSelector]]:
    scans = policies.of(Action.SCAN).items()
    named = {(Action.SCAN, key): list(each.validation.kinds) for key, each in scans}
    for key, policy in policies.of(Action.PLAN).items():
        rules = filter(writer.spec.plans, policy.mutations)
        named[Action.PLAN, key] = [e for rule in rules for e in (*rule.triggers, *rule.targets)]
    return named


def _review_access(
    writer: RunWriter, policies: RunPolicies, reviewer: AccessReviewer, settings: Settings
) -> None:
    asking = policies.of(Action.SCAN) | policies.of(Action.PLAN)
    reviews = {key: reviewer.review(policy) for key, policy in asking.items()}
    for key, access in reviews.items():
        for action, missing in access.missing.items():
            if missing and job_key_of(action, key) in policies.jobs:
                gap = not_ready(key.qualified_name, f"backscan may not {', '.join(missing)}")
                writer.fall_short([gap], [job_key_of(action, key)])
    if not writer.run.namespace:
        with writer.database.writing() as session:
            reconcile(session, settings, writer.cluster.name, reviews)


def _lacks_namespace(cluster: Cluster, catalog: Catalog, namespace: str) -> bool:
    """False also where the account may not know."""
    try:
        if not namespace or cluster.get(NAMESPACES, "", namespace):
            return False
    except ForbiddenError:
        return False
    # Files often leave the Namespace itself out.
    namespaced = (each for each in catalog.types if each.namespaced)
    return catalog.is_live or not any(any(cluster.pages(each, namespace)) for each in namespaced)


def _checked_types(
    writer: RunWriter, policies: RunPolicies, catalog: Catalog, live: "LiveCluster | None"
) -> Iterator[ResourceType]:
    """A custom kind that has been checked once is kept up to date, if it may be listed."""
    if live is None:
        yield from catalog.types
        return
    with writer.database.reading() as session:
        known = kinds_with_health(session, writer.run.cluster_id)
    built_in = {each.group for each in builtin_types()}
    for each in selected_types(lambda _type: True, catalog):
        is_custom = each.group not in built_in
        if (
            is_workload(each)
            or policies.checks.covers(each)
            or (is_custom and writer.spec.custom_kinds)
            or (
                is_custom
                and (each.group, each.kind) in known
                and live.allows("list", each, writer.run.namespace)
            )
        ):
            yield each


def _listings(
    writer: RunWriter, policies: RunPolicies, catalog: Catalog, checked: list[ResourceType]
) -> list[Listing]:
    run = writer.run
    in_reach = [
        policy
        for key, policy in policies.of(Action.SCAN).items()
        if not run.namespace or key.namespace in ("", run.namespace)
    ]
    scanned = scanned_types(in_reach, catalog)
    wanted: dict[tuple[str, str], list[Part]] = defaultdict(list)
    for each in dict.fromkeys([*scanned, *checked]):
        chosen = scanned.get(each, [])
        job_keys = [job_key_of(Action.SCAN, policy.info) for policy in chosen]
        job_keys += [HEALTH_JOB] if each in checked else []
        part = Part(each, tuple(job_keys), other_versions(chosen, each, catalog))
        wanted[each.group, each.kind].append(part)
    listings = []
    for (group, kind), parts in sorted(wanted.items()):
        # Namespaced policies of one namespace need no right to list the others.
        homes = {policies.jobs[key].namespace for part in parts for key in part.job_keys}
        namespace = run.namespace or (homes.pop() if len(homes) == 1 else "")
        if parts[0].type.namespaced or not namespace:
            listing = Listing(run_id=run.id, api_group=group, kind=kind, namespace=namespace)
            listing.parts = msgspec.to_builtins(parts)
            listings.append(listing)
    return listings
