"""The fields of the settings file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from backscan.changes.holds import Hold
from backscan.errors import InputError
from backscan.registry.options import CACHE_SECONDS, RegistryHost, RegistryOptions
from backscan.values.images import DEFAULT_REGISTRY
from backscan_tasks.audiences import LimitedToken, Receiver

if TYPE_CHECKING:
    from backscan.cluster.live.calls import TimeLimits
    from backscan.cluster.live.cluster import LiveCluster

LONGEST_CLUSTER_NAME = 253

_Count = Annotated[int, Meta(ge=0)]
_Positive = Annotated[float, Meta(gt=0, le=1_000_000)]
_Names = Annotated[tuple[str, ...], Meta(min_length=1)]
_Days = Annotated[int, Meta(ge=1, le=36_500)]


class ClusterSettings(Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=LONGEST_CLUSTER_NAME)]
    kubeconfig: str = ""
    context: str = ""
    # Also run the policies and exceptions that are installed in the cluster.
    installed_policies: bool = False
    publish: Literal["policyreport", "openreports", "none"] | None = None
    publish_passes: bool = True
    # Unset: as `writes_per_second`.
    reports_per_second: _Positive | None = None

    @property
    def report_format(self) -> str:
        """Empty if nothing is to be published."""
        return "" if self.publish in (None, "none") else str(self.publish)

    def connect(self, time_limits: "TimeLimits | None" = None) -> "LiveCluster":
        from backscan.cluster.live.cluster import LiveCluster

        kubeconfig = Path(self.kubeconfig) if self.kubeconfig else None
        is_unspecified = not (self.kubeconfig or self.context)
        return LiveCluster(
            kubeconfig, self.context, in_cluster_first=is_unspecified, time_limits=time_limits
        )


class Allowance(Struct, frozen=True, forbid_unknown_fields=True):
    """Holds that workers may pass. Each list of names takes wildcards."""

    holds: Annotated[tuple[Hold, ...], Meta(min_length=1)]
    policies: _Names
    clusters: _Names = ("*",)
    kinds: _Names = ("*",)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    clusters: tuple[ClusterSettings, ...] = ()
    policies: tuple[str, ...] = ()
    # How long the policy folders must have been left alone before they are believed.
    steady_seconds: Annotated[float, Meta(ge=0, le=30)] = 15
    all_rules: bool = False
    default_registry: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]+)?$")] = (
        DEFAULT_REGISTRY
    )
    schedule: str = "0 * * * *"
    # How often changes are caught up with; 0 turns that off.
    refresh_seconds: Annotated[float, Meta(ge=0, le=86_400)] = 30
    remediation: Literal["plan", "apply"] = "plan"
    # Plan the deletion of objects whose label cleanup.kyverno.io/ttl has expired.
    ttl: bool = False
    ttl_kinds: _Names = ("*",)

    max_changes: _Count = 100
    writes_per_second: _Positive = 10
    protected_namespaces: tuple[str, ...] = (
        "kube-system",
        "kube-public",
        "kube-node-lease",
        "kyverno",
    )
    protected_kinds: tuple[str, ...] = ("Node", "APIService")
    allow: tuple[Allowance, ...] = ()
    canary: _Count = 0
    canary_timeout_seconds: _Positive = 300

    # Unset: any namespace for exceptions from files, and none for those installed in a cluster.
    exception_namespaces: tuple[str, ...] | None = None
    allowed_hosts: tuple[str, ...] = ()

    registries: tuple[RegistryHost, ...] = ()
    trusted_root: str = ""
    image_cache_seconds: Annotated[int, Meta(ge=0, le=7 * 86_400)] = CACHE_SECONDS
    kyverno_namespace: Annotated[str, Meta(pattern=r"^[a-z0-9-]+$")] = "kyverno"

    # The label that names an owner: on the object, else its workload, else its namespace.
    owner_label: Annotated[str, Meta(pattern=r"^([a-z0-9.-]+/)?[A-Za-z0-9_.-]*$")] = ""
    # How long a workload may be without Pods before its problems count as resolved.
    rollout_seconds: Annotated[int, Meta(ge=0, le=86_400)] = 90
    notify: tuple[Receiver, ...] = ()
    # Where messages link to.
    dashboard_url: Annotated[str, Meta(pattern=r"^(https?://[^\s<>?#]+)?$")] = ""
    dashboard_tokens: tuple[LimitedToken, ...] = ()

    keep_runs_days: _Days = 90
    keep_findings_days: _Days = 365

    def __post_init__(self) -> None:
        for field in ("notify", "dashboard_tokens"):
            entries = getattr(self, field)
            if len({each.name for each in entries}) < len(entries):
                raise ValueError(f"Two entries of `{field}` have one name")
            if not self.owner_label and any(each.owners for each in entries):
                raise ValueError(f"`owners` in `{field}` needs an `owner_label`")

    @property
    def registry_options(self) -> RegistryOptions:
        return RegistryOptions(
            self.registries, self.trusted_root, self.image_cache_seconds, self.kyverno_namespace
        )

    @property
    def applies(self) -> bool:
        return self.remediation == "apply"

    def cluster(self, name: str) -> ClusterSettings:
        for each in self.clusters:
            if each.name == name:
                return each
        names = ", ".join(each.name for each in self.clusters)
        remedy = f"use one of {names}" if names else "list it under `clusters` in BACKSCAN_CONFIG"
        raise InputError(f"no cluster named {name!r} is configured", remedy=remedy)
