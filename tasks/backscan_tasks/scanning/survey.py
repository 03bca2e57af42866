"""A run's first step: what the cluster serves, what may be read, and what must be listed."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

import msgspec
from sqlalchemy import delete
from sqlmodel import col

from backscan.cluster.absence import with_undiscovered_groups
from backscan.cluster.catalog import NAMESPACES, Catalog, ResourceType, unanswered_group
from backscan.cluster.protocol import Cluster
from backscan.errors import ClusterError, ForbiddenError
from backscan.policies.compiled import KindSelector
from backscan.policies.roles import DocumentKey
from backscan.policies.unserved_kinds import unknown_kinds, unserved
from backscan_models.queries.monitoring import policy_states
from backscan_models.results.health import kinds_with_health
from backscan_models.runs import records as runs
from backscan_models.runs.watches import ensure_refresh
from backscan_models.tables import Action, Listing, Readiness, Refresh
from backscan_models.tables.job_keys import HEALTH_JOB, job_key_of
from backscan_tasks.cluster_identity import check_identity
from backscan_tasks.policy_store.access import AccessReviewer
from backscan_tasks.policy_store.status import reconcile
from backscan_tasks.runs.jobs import not_ready
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.writer import RunWriter
from backscan_tasks.scanning.listing import starts_watches
from backscan_tasks.scanning.namespace_labels import NamespaceLabels
from backscan_tasks.scanning.needed_listings import checked_types, needed_listings
from backscan_tasks.scanning.unlisted_kinds import withdraw_from_unlisted
from backscan_tasks.settings import Settings

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


def survey(writer: RunWriter, policies: RunPolicies, cluster: Cluster, settings: Settings) -> None:
    if writer.spec.catches_up:
        # Its watches have shown all the rest.
        watched = cast("LiveCluster", cluster)
        check_identity(writer.database, writer.cluster.name, watched)
        if writer.spec.operation and _any_not_ready(writer):
            # No schedule may ever come to review these policies.
            reviewer = AccessReviewer(watched, cluster.catalog(), settings)
            _review_access(writer, policies, reviewer, settings)
        return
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
    scans = policies.of(Action.SCAN).values()
    listings = needed_listings(scans, checked, catalog, writer.run.namespace)
    for each in listings:
        each.run_id = writer.run.id
    if live and starts_watches(writer, settings):
        _note_namespace_labels(writer, live)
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
        rules = filter(writer.spec.plans, policy.plan_rules)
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


def _any_not_ready(writer: RunWriter) -> bool:
    with writer.database.reading() as session:
        states = policy_states(session)
    return bool(states[Readiness.NOT_CHECKED] or states[Readiness.NOT_READY])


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
) -> Iterable[ResourceType]:
    if live is None:
        return catalog.types
    with writer.database.reading() as session:
        known = kinds_with_health(session, writer.run.cluster_id)
    return checked_types(policies.checks, writer.spec, catalog, live, known)


def _note_namespace_labels(writer: RunWriter, live: "LiveCluster") -> None:
    """Before any rule reads them, so that catch-ups miss no change of them."""
    with writer.database.reading() as session:
        if (refresh := session.get(Refresh, writer.run.cluster_id)) and refresh.namespaces:
            return
    with suppress(ClusterError):
        labels = msgspec.to_builtins(NamespaceLabels.listed(live))
        with writer.transaction() as session:
            refresh = ensure_refresh(session, writer.run.cluster_id)
            refresh.namespaces = refresh.namespaces or labels
