"""Each policy, stored or from a file, with where it has run and what it finds."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from sqlmodel import Session, col, select

from backscan.objects import qualified_name
from backscan.policies.roles import Role
from backscan_models.queries.selection import ProblemFilter
from backscan_models.queries.workloads import counts_by
from backscan_models.tables import UNREAD, Coverage, ProblemRow, ProblemState, StoredDocument


@dataclass(slots=True)
class PolicySummary:
    """Results know a policy by its name, which several kinds and clusters can share."""

    documents: list[StoredDocument] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    problems_by_grade: Counter[str] = field(default_factory=Counter)
    waiting: int = 0

    @property
    def is_ready(self) -> bool:
        return all(each.ready for each in self.documents)


def policy_summaries(
    session: Session, cluster_ids: Collection[int], cluster_names: Collection[str], owner: str = ""
) -> dict[str, PolicySummary]:
    """Those that are not ready come first, then those with the most problems."""
    found: dict[str, PolicySummary] = defaultdict(PolicySummary)
    stored = select(StoredDocument).where(
        col(StoredDocument.role).in_([Role.POLICY, UNREAD]),
        col(StoredDocument.cluster).in_(["", *cluster_names]),
    )
    for row in session.exec(stored.order_by(StoredDocument.cluster, StoredDocument.kind)):
        found[qualified_name(row.namespace, row.name)].documents.append(row)
    covered = select(Coverage).where(col(Coverage.cluster_id).in_(cluster_ids))
    for coverage in session.exec(covered.order_by(col(Coverage.cluster_id))):
        found[coverage.policy].coverage.append(coverage)
    wanted = ProblemFilter(cluster_ids, owner=owner)
    for name, counts in counts_by(session, wanted, col(ProblemRow.policy)).items():
        found[name].problems_by_grade = counts
    waiting = wanted._replace(state=ProblemState.WAITING)
    for name, counts in counts_by(session, waiting, col(ProblemRow.policy)).items():
        found[name].waiting = counts.total()

    def urgency(name: str) -> tuple[bool, int, str]:
        return found[name].is_ready, -found[name].problems_by_grade.total(), name

    return {name: found[name] for name in sorted(found, key=urgency)}
