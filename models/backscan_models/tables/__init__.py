"""Every table. Importing this package fills `SQLModel.metadata`."""

from backscan_models.tables.columns import now
from backscan_models.tables.documents import Origin, StoredDocument
from backscan_models.tables.plans import CanaryStatus, ChangeRow, ChangeStatus, PlanRow
from backscan_models.tables.results import (
    Finding,
    HealthRow,
    ObjectRow,
    Resolution,
    RevisionRow,
    SetMember,
    VerdictRow,
    VerdictSet,
)
from backscan_models.tables.runs import (
    Action,
    Bundle,
    Chunk,
    Cluster,
    Coverage,
    Job,
    Listing,
    Remark,
    Run,
    RunStatus,
    Slot,
    Tally,
    Trigger,
    Work,
)

__all__ = [
    "Action",
    "Bundle",
    "CanaryStatus",
    "ChangeRow",
    "ChangeStatus",
    "Chunk",
    "Cluster",
    "Coverage",
    "Finding",
    "HealthRow",
    "Job",
    "Listing",
    "ObjectRow",
    "Origin",
    "PlanRow",
    "Remark",
    "Resolution",
    "RevisionRow",
    "Run",
    "RunStatus",
    "SetMember",
    "Slot",
    "StoredDocument",
    "Tally",
    "Trigger",
    "VerdictRow",
    "VerdictSet",
    "Work",
    "now",
]
