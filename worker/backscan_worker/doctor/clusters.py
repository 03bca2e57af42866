"""Checks that a cluster answers, and that backscan may do there what its policies need."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress

from msgspec.structs import replace

from backscan.cluster.catalog import NAMESPACES, Catalog, ResourceType
from backscan.cluster.live.cluster import LiveCluster
from backscan.errors import InputError, PolicyError
from backscan.health.checks import HealthChecks
from backscan.health.workloads import is_workload
from backscan.objects import Json, dig
from backscan.policies.needed_kinds import selected_types
from backscan.policies.roles import KINDS
from backscan.text import counted
from backscan_tasks.policy_store.access import AccessReviewer
from backscan_tasks.policy_store.selection import Selection
from backscan_tasks.settings import ClusterSettings, Settings
from backscan_tasks.triggers.changed_triggers import trigger_kinds
from backscan_tasks.triggers.watched_kinds import watched_kinds
from backscan_worker.doctor.checks import Check, CheckStatus, failure
from backscan_worker.doctor.publishing import check_report_kinds

_Permission = tuple[str, ResourceType, str]

_REACH = "see that `kubectl get --raw /apis` works from here with that kubeconfig and context"


def check_cluster(
    configured: ClusterSettings, settings: Settings, selections: Sequence[Selection]
) -> list[Check]:
    """Where `selections` share a policy, the last one's counts."""
    checks: list[Check] = []
    try:
        with closing(configured.connect()) as cluster:
            catalog = cluster.catalog()
            checks.append(_check_api(cluster, catalog))
            reviewer = AccessReviewer(cluster, catalog, settings)
            checks += _check_access(reviewer, catalog, configured, selections)
            if settings.refresh_seconds and configured in settings.clusters:
                checks += _check_watches(cluster, catalog, reviewer, selections)
            if configured.report_format:
                checks += check_report_kinds(cluster, catalog, configured.report_format)
    except Exception as error:
        checks.append(failure("rbac" if checks else "cluster", error, _REACH))
    return [replace(each, cluster=configured.name) for each in checks]


def check_current_context(settings: Settings, selections: Sequence[Selection]) -> list[Check]:
    """Nothing here is a fault: whoever configures no cluster may scan only files."""
    try:
        with closing(LiveCluster()) as cluster:
            configured = ClusterSettings(cluster.context_name, context=cluster.context_name)
    except InputError as error:
        return [replace(failure("cluster", error, _REACH), status=CheckStatus.SKIPPED, remedy="")]
    return [
        replace(each, status=CheckStatus.WARNING) if each.status is CheckStatus.FAILED else each
        for each in check_cluster(configured, settings, selections)
    ]


def _check_api(cluster: LiveCluster, catalog: Catalog) -> Check:
    if catalog.stale_groups:
        groups = ", ".join(sorted(catalog.stale_groups))
        message = f"policies that may select from these API groups get no answer: {groups}"
        remedy = "repair or delete what `kubectl get apiservices` shows as not available"
        return Check("cluster", CheckStatus.WARNING, message, remedy)
    version = dig(cluster.read("/version"), "gitVersion")
    return Check("cluster", CheckStatus.OK, f"Kubernetes {version}")


def _check_access(
    reviewer: AccessReviewer,
    catalog: Catalog,
    configured: ClusterSettings,
    selections: Sequence[Selection],
) -> Iterator[Check]:
    policies = {key: p for each in selections for key, p in each.compiled.policies.items()}
    unserved = {kind for policy in policies.values() for kind in reviewer.review(policy).unserved}
    for resource_type in _also_listed(catalog, configured, selections):
        reviewer.lacks("list", resource_type)
    denied = set(reviewer.denied)
    for namespace in sorted({namespace for _, _, namespace in denied}):
        yield _denial([each for each in denied if each[2] == namespace], namespace)
    if not denied:
        count = counted(len(policies), "policy", "policies")
        yield Check("rbac", CheckStatus.OK, f"nothing is missing for the kinds of {count}")
    namespaces = catalog.for_kind("v1", "Namespace")
    if namespaces and ("get", namespaces, "") not in denied and reviewer.lacks("get", namespaces):
        check = _denial([("get", namespaces, "")], "")
        message = f"{check.message}, so rules that read a namespace's labels give errors"
        yield replace(check, status=CheckStatus.WARNING, message=message)
    if unserved:
        message = f"policies name kinds that it does not serve: {', '.join(sorted(unserved))}"
        yield Check(
            "kinds", CheckStatus.WARNING, message, "check the spelling, or install their CRDs"
        )


def _check_watches(
    cluster: LiveCluster,
    catalog: Catalog,
    reviewer: AccessReviewer,
    selections: Sequence[Selection],
) -> Iterator[Check]:
    kinds = [e for each in selections for e in watched_kinds(each, catalog, cluster, set())]
    needed = {("watch", each, key.namespace) for kind in kinds for key, each in kind.types.items()}
    if any(each.namespaced for _, each, _ in needed):
        namespaces = catalog.for_kind("v1", "Namespace") or NAMESPACES
        needed |= {("list", namespaces, ""), ("watch", namespaces, "")}
    for kind in (e for each in selections for e in trigger_kinds(each, catalog)):
        needed |= {(verb, kind.type, kind.key.namespace) for verb in ("get", "watch")}
    denied = [each for each in needed - reviewer.denied if reviewer.lacks(*each)]
    for namespace in sorted({namespace for _, _, namespace in denied}):
        check = _denial([each for each in denied if each[2] == namespace], namespace)
        message = f"{check.message}, so their changes wait for the schedule"
        yield replace(check, status=CheckStatus.WARNING, message=message)


def _also_listed(
    catalog: Catalog, configured: ClusterSettings, selections: Sequence[Selection]
) -> Iterator[ResourceType]:
    if configured.installed_policies:
        yield from selected_types(lambda each: (each.group, each.kind) in KINDS, catalog)
    for documents in filter(None, (each.checks for each in selections)):
        yield from selected_types(is_workload, catalog)
        # Checks that do not load are a fault of the policies, and reported as that.
        with suppress(PolicyError):
            yield from selected_types(HealthChecks.compile(documents).covers, catalog)


def _denial(permissions: Iterable[_Permission], namespace: str) -> Check:
    verbs: dict[tuple[str, str], set[str]] = defaultdict(set)
    names = set()
    for verb, resource_type, _ in permissions:
        verbs[resource_type.group, resource_type.plural].add(verb)
        names.add(f"{verb} {resource_type}")
    resources: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for (group, plural), needed in sorted(verbs.items()):
        resources[group, *sorted(needed)].append(plural)
    rules: list[Json] = [
        {"apiGroups": [group], "resources": plurals, "verbs": needed}
        for (group, *needed), plurals in resources.items()
    ]
    place = f" in namespace {namespace}" if namespace else ""
    message = f"backscan may not {', '.join(sorted(names))}{place}"
    role = f"a Role{place}" if namespace else "a ClusterRole"
    remedy = f"add these rules to {role} that is bound to backscan's account"
    return Check("rbac", CheckStatus.FAILED, message, remedy, rules=rules, namespace=namespace)
