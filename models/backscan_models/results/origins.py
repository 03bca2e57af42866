"""Notes which file and line an object came from. That can change while the object does not."""

from collections.abc import Mapping

from sqlmodel import Session

from backscan.objects import Ref
from backscan.text import bounded
from backscan_models.db import bulk
from backscan_models.db.keys import object_key
from backscan_models.db.locks import lock_cluster
from backscan_models.tables import ObjectRow


def record_origins(
    session: Session, cluster_id: int, origins: Mapping[Ref, tuple[str, int]]
) -> None:
    lock_cluster(session, cluster_id)
    places = {
        object_key(cluster_id, ref): bounded(f"{file}:{line}" if line else file)
        for ref, (file, line) in origins.items()
    }
    stored = bulk.select_among(
        session, 'SELECT "key", origin FROM objects WHERE "key" {among}', places
    )
    moved = [(places[key], key) for key, origin in stored if origin != places[key]]
    bulk.update(session, ObjectRow, ("origin",), moved)
