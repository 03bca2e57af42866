"""Every table. Importing this package fills `SQLModel.metadata`."""

from backscan_models.tables.columns import now as now
from backscan_models.tables.documents import (
    UNREAD as UNREAD,
    FolderState as FolderState,
    Origin as Origin,
    Readiness as Readiness,
    StoredDocument as StoredDocument,
)
from backscan_models.tables.evidence import (
    EarlierVerdict as EarlierVerdict,
    ExceptionRow as ExceptionRow,
    ExceptionState as ExceptionState,
)
from backscan_models.tables.images import VerificationRow as VerificationRow
from backscan_models.tables.outbox import (
    Announced as Announced,
    Message as Message,
    UnsentRun as UnsentRun,
)
from backscan_models.tables.plans import (
    PENDING as PENDING,
    UNDOABLE as UNDOABLE,
    UNWRITTEN as UNWRITTEN,
    CanaryStatus as CanaryStatus,
    ChangeRow as ChangeRow,
    ChangeStatus as ChangeStatus,
    PlanRow as PlanRow,
)
from backscan_models.tables.problems import (
    ChangedWorkload as ChangedWorkload,
    Ownership as Ownership,
    ProblemRow as ProblemRow,
    ProblemState as ProblemState,
)
from backscan_models.tables.publishing import (
    PendingReport as PendingReport,
    Publication as Publication,
    PublishedReport as PublishedReport,
)
from backscan_models.tables.results import (
    Finding as Finding,
    HealthRow as HealthRow,
    ObjectRow as ObjectRow,
    Resolution as Resolution,
    RevisionRow as RevisionRow,
    SetMember as SetMember,
    VerdictRow as VerdictRow,
    VerdictSet as VerdictSet,
)
from backscan_models.tables.runs import (
    Action as Action,
    Bundle as Bundle,
    Chunk as Chunk,
    ClusterRow as ClusterRow,
    Coverage as Coverage,
    Job as Job,
    Listing as Listing,
    Remark as Remark,
    RequestRow as RequestRow,
    Run as Run,
    RunStatus as RunStatus,
    Slot as Slot,
    Tally as Tally,
    Trigger as Trigger,
    Work as Work,
)
from backscan_models.tables.watches import (
    OwnWrite as OwnWrite,
    Refresh as Refresh,
    TriggerObject as TriggerObject,
    Watch as Watch,
)
