"""Ends results on kinds that have gone from the cluster, or from a policy's reach."""

from collections.abc import Sequence

import msgspec

from backscan.cluster.absence import doubts_about
from backscan.cluster.builtin import builtin_types
from backscan.cluster.catalog import Catalog
from backscan.cluster.protocol import Cluster
from backscan.objects import Ref
from backscan_models.db.keys import key_prefix
from backscan_models.results.health import forget_health, kinds_with_health
from backscan_models.results.object_results import Revision
from backscan_models.results.object_states import populations
from backscan_models.tables import Action, Listing, Resolution
from backscan_models.tables.job_keys import HEALTH_JOB
from backscan_tasks.policy_store.removal import withdrawals
from backscan_tasks.runs.policies import RunPolicies
from backscan_tasks.runs.writer import RunWriter


def withdraw_from_unlisted(
    writer: RunWriter,
    policies: RunPolicies,
    cluster: Cluster,
    catalog: Catalog,
    listings: Sequence[Listing],
) -> None:
    """A kind that discovery lacks keeps its results, as a gap, until it is shown to be gone."""
    run, scans = writer.run, policies.revisions(Action.SCAN).keys()
    jobs = scans | policies.revisions(Action.PLAN).keys()
    with writer.database.reading() as session:
        present = populations(session, run.cluster_id)
        checked = kinds_with_health(session, run.cluster_id) if policies.checks_health else set()
    stored = {(r.job_key, each.group, each.kind) for each in present for r in each.revisions}
    stored = {each for each in stored if each[0] in jobs} | {(HEALTH_JOB, *e) for e in checked}
    doubts = doubts_about({each[1:] for each in stored}, cluster, catalog)
    for job_key, group, kind in sorted(stored):
        if doubt := doubts.get((group, kind)):
            writer.fall_short([doubt], [job_key])
    listed = {(key, each.api_group, each.kind) for each in listings for key in each.job_keys}
    unlisted = {each for each in stored - listed if each[1:] not in doubts}
    served = {(each.group, each.kind) for each in catalog.types}
    built_in = {each.group for each in builtin_types()}

    def is_chosen(revision: Revision, group: str, kind: str) -> bool:
        # A plan reads its own kinds, so only a kind that is gone ends its results here.
        is_over = revision.job_key in scans or (group, kind) not in served
        return is_over and (revision.job_key, group, kind) in unlisted

    def is_unchecked(_key: bytes, ref: Ref, _stored: bool) -> bool:
        is_over = ref.group in built_in or (ref.group, ref.kind) not in served
        return is_over and (HEALTH_JOB, ref.group, ref.kind) in unlisted

    if not unlisted:
        return
    with writer.database.reading() as session:
        updates = list(withdrawals(session, run.cluster_id, is_chosen, Resolution.POLICY_REMOVED))
    writer.record(
        each
        if (each.ref.group, each.ref.kind) in served
        else msgspec.structs.replace(each, ending=Resolution.DELETED)
        for each in updates
        if run.namespace in ("", each.ref.namespace)
    )
    if any(job_key == HEALTH_JOB for job_key, _, _ in unlisted):
        with writer.transaction() as session:
            forget_health(session, run, key_prefix(run.cluster_id), is_unchecked)
