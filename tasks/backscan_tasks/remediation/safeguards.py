"""What keeps a change from being written, and what slows writes down."""

from collections.abc import Callable
from datetime import timedelta
from time import sleep

from backscan.changes.side_effects import UNSETTLED
from backscan.errors import InputError
from backscan.objects import Ref
from backscan.values.wildcards import wildcard_match
from backscan_models.plans import failed_canaries, target_of
from backscan_models.tables import ChangeRow, ClusterRow, PlanRow, now
from backscan_tasks.deployment import Deployment
from backscan_tasks.scope import RunScope


def check_workers_may_write(deployment: Deployment) -> None:
    if not deployment.applies:
        raise InputError("workers write to clusters only under `remediation: apply`")


def check_applicable(plan: PlanRow) -> None:
    if not plan.identity:
        raise InputError(
            f"plan {plan.id} was made from files, so it cannot be applied to a cluster",
            remedy="make one with `backscan plan --cluster`",
        )


def check_cluster(scope: RunScope, plan: PlanRow) -> None:
    check_applicable(plan)
    if not scope.live.has_identity(plan.identity):
        raise InputError(
            f"plan {plan.id} was made on another cluster than the one that "
            f"{scope.live.context_name!r} now leads to",
            remedy="name the right one with --kubeconfig and --context, or plan again",
        )


def protection(deployment: Deployment, ref: Ref) -> str:
    namespace = ref.name if (ref.api_version, ref.kind) == ("v1", "Namespace") else ref.namespace
    patterns = deployment.protected_namespaces
    if namespace and any(wildcard_match(pattern, namespace) for pattern in patterns):
        return f"namespace {namespace} is protected (see the setting protected_namespaces)"
    return ""


def holds(scope: RunScope, *, unattended: bool) -> Callable[[ChangeRow], str]:
    """Gives the reason not to write a change, if there is one."""
    with scope.database.reading() as session:
        failed_in = failed_canaries(session, scope.run) if unattended else {}

    def reason(change: ChangeRow) -> str:
        if protected := protection(scope.deployment, target_of(change)):
            return protected
        if unattended and not change.settles:
            return UNSETTLED
        if unattended and scope.run.policies_in_doubt:
            return "some policy documents did not load, and one of them may be an exception"
        for cause in change.causes:
            if plan := failed_in.get(cause["lane"]):
                return f"the canary of plan {plan} failed, and {cause['policy']} is unchanged since"
        return ""

    return reason


def wait_for_turn(scope: RunScope) -> None:
    """The rate limit, which all processes that write to a cluster share."""
    with scope.writing() as session:
        cluster = session.get_one(ClusterRow, scope.run.cluster_id)
        turn = max(now(), cluster.next_write_at or now())
        cluster.next_write_at = turn + timedelta(seconds=1 / scope.deployment.writes_per_second)
    sleep(max(0, (turn - now()).total_seconds()))
