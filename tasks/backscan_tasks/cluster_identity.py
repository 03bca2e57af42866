"""Ties each name to one cluster, so that another cannot overwrite its results."""

import shlex
from typing import TYPE_CHECKING

from backscan.errors import InputError
from backscan_models.db.connection import Database
from backscan_models.db.locks import lock_cluster
from backscan_models.queries.names import chosen_clusters
from backscan_models.runs.records import ensure_cluster, find_cluster
from backscan_models.runs.watches import forget_watches

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster


class OtherClusterError(InputError):
    """A name now leads to another cluster than the one whose results it holds."""


def check_identity(database: Database, name: str, cluster: "LiveCluster") -> None:
    """The first cluster to be seen under a name gets it."""
    endpoint, identity = cluster.endpoint_identity(), cluster.identity()
    uid = "" if identity == endpoint else identity
    with database.reading() as session:
        if (known := find_cluster(session, name)) and (known.uid, known.endpoint) == (
            uid,
            endpoint,
        ):
            return
    with database.writing() as session:
        row = ensure_cluster(session, name, live=True)
        lock_cluster(session, row.id)
        session.refresh(row)
        is_same = row.uid == uid if row.uid and uid else row.endpoint in ("", endpoint)
        if not is_same:
            raise OtherClusterError(
                f"the results under {name!r} are of another cluster than this one",
                remedy="give this one its own name (--name, or `name` in the settings); if the "
                f"cluster was rebuilt or has moved, run `backscan rebind {shlex.quote(name)}`",
            )
        row.uid, row.endpoint = uid or row.uid, endpoint


def rebind(database: Database, name: str) -> None:
    """Gives the name, with its history, to the next cluster that is seen under it."""
    with database.writing() as session:
        (row,) = chosen_clusters(session, [name])
        lock_cluster(session, row.id)
        row.uid = row.endpoint = ""
        forget_watches(session, row.id)
