"""What `apply` and `undo` share: finding the plan's cluster, asking first, and the run."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from backscan.cluster.live.cluster import LiveCluster
from backscan.cluster.live.kubeconfig import IN_CLUSTER
from backscan.errors import ClusterUnavailableError
from backscan.reports.terminal import Style
from backscan.text import counted
from backscan_models.runs.plans import changes_of
from backscan_models.runs.records import gaps_of
from backscan_models.tables import PENDING, UNDOABLE, Action, ChangeRow
from backscan_tasks.environment import LastGoodSettings, open_database
from backscan_tasks.pipeline.local_driver import ObjectSource, run_locally
from backscan_tasks.policy_store.folders import sync_folders
from backscan_tasks.policy_store.selection import no_policies
from backscan_tasks.remediation.safeguards import Safeguards
from backscan_tasks.remediation.stored_plan import StoredPlan
from backscan_tasks.runs.spec import Approval, RunSpec
from backscan_worker.cli.exit_status import leave
from backscan_worker.cli.options import Plain
from backscan_worker.cli.output import announce_wait, complain, confirm, print_json, terminal
from backscan_worker.cli.plan_output import change_json, print_changes, print_outcomes
from backscan_worker.cli.progress import ProgressBar


class PlanCommand:
    """Raises InputError unless the plan's own cluster answers."""

    def __init__(self, plan_id: int, kubeconfig: Path | None, context: str, output: Plain) -> None:
        self._database, self._output = open_database(), output
        self._plan = StoredPlan(self._database, plan_id)
        self.settings = LastGoodSettings()
        row = self._plan.row
        self._is_configured = (
            not (kubeconfig or context or row.context) and self.settings().clusters
        )
        if not kubeconfig:
            kubeconfig = Path(row.kubeconfig) if row.kubeconfig else None
            context = context or ("" if row.context == IN_CLUSTER else row.context)
        self._kubeconfig, self._context = kubeconfig, context
        with closing(self._connect()) as cluster:
            self._plan.check_cluster(cluster)

    def read_policy_folders(self) -> None:
        complain(*sync_folders(self._database, self.settings(), announce_wait))

    def confirm_apply(self, approval: Approval) -> None:
        pending = [each for each in self._plan.changes if each.status in PENDING]
        safeguards = Safeguards(self._database, self.settings, self._plan, approval)
        obstacles = zip(pending, safeguards.obstacles(pending), strict=True)
        writable = [change for change, obstacle in obstacles if not obstacle]
        if approval.max_changes is None or len(writable) <= approval.max_changes:
            self._confirm("Apply", writable)

    def confirm_undo(self) -> None:
        self._confirm("Undo", [e for e in reversed(self._plan.changes) if e.status in UNDOABLE])

    def run(self, action: Action, approval: Approval) -> tuple[bool, Sequence[ChangeRow]]:
        """Prints what became of the changes. Returns whether something went wrong, and them."""
        source = ObjectSource(self._plan.cluster_name, True, self._connect)
        spec, run, problems = RunSpec(action, plan=self._plan.id, approval=approval), None, []
        try:
            with ProgressBar() as bar:
                run = run_locally(
                    self._database, self.settings, source, spec, no_policies(), [], bar
                )
        except ClusterUnavailableError as error:
            problems = [f"{error}; run the same command again to go on"]
        with self._database.reading() as session:
            changes = changes_of(session, self._plan.id)
            problems += gaps_of(session, run.id) if run else []
        if action is Action.UNDO:
            before = {each.id: each.status for each in self._plan.changes}
            changes = [e for e in changes if e.status in UNDOABLE or e.status != before.get(e.id)][
                ::-1
            ]
        if self._output is Plain.JSON:
            listed = [change_json(each) for each in changes]
            print_json({"run": run and run.id, "changes": listed, "problems": problems})
        else:
            print_outcomes(changes)
        complain(*problems)
        if run is None:
            leave(incomplete=True)
        return bool(problems), changes

    def _connect(self) -> LiveCluster:
        if self._is_configured:
            return self.settings().cluster(self._plan.cluster_name).connect()
        return LiveCluster(self._kubeconfig, self._context)

    def _confirm(self, verb: str, changes: Sequence[ChangeRow]) -> None:
        if not changes:
            return
        if self._output is Plain.TABLE:
            terminal().line((f"To {verb.lower()}, from plan {self._plan.id}:", Style.BOLD))
            print_changes(changes)
            terminal().line()
        confirm(f"{verb} {counted(len(changes), 'change')} on {self._plan.cluster_name!r}?")
