"""What reports say of findings besides their verdicts: whose they are, and since when."""

from typing import Any

from sqlalchemy import Select
from sqlmodel import Session, col

from backscan.objects import Ref
from backscan.problems import Workload
from backscan_models.db.keys import key_prefix, starts_with
from backscan_models.tables import ObjectRow

_NAMES = (ObjectRow.api_version, ObjectRow.kind, ObjectRow.namespace, ObjectRow.name)
_WORKLOAD = (
    *(ObjectRow.workload_group, ObjectRow.workload_kind),
    *(ObjectRow.namespace, ObjectRow.workload_name),
)


def failing_workloads(session: Session, cluster_id: int, namespace: str) -> dict[Ref, Workload]:
    """The workload of each object that has a controller, and a failure or a warning."""
    query: Select[*tuple[Any, ...]] = Select(*map(col, (*_NAMES, *_WORKLOAD))).where(
        starts_with(ObjectRow.key, key_prefix(cluster_id)),
        col(ObjectRow.owner_key).is_not(None),
        col(ObjectRow.fail_count) + ObjectRow.warn_count > 0,
    )
    if namespace:
        query = query.where(col(ObjectRow.namespace) == namespace)
    return {Ref(*row[:4]): Workload(*row[4:]) for row in session.connection().execute(query)}
