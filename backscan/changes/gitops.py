"""Tells which objects Argo CD, Flux or Helm keeps in line with a source."""

from functools import cached_property

import msgspec

from backscan.cluster.protocol import Cluster
from backscan.errors import ClusterError
from backscan.objects import Json, dig, labels_of, ref_of

# The labels and annotations that each tool puts on what it manages.
MARKS = {
    "Argo CD": ("argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"),
    "Flux": ("kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"),
    "Helm": ("meta.helm.sh/release-name",),
}
# Argo CD tracks by this label too, but most charts set it whoever installs them.
_INSTANCE = "app.kubernetes.io/instance"
_ARGO_GROUP = "argoproj.io"
_LABEL_LENGTH = 63


class GitOps:
    """Lists the cluster's Argo CD Applications once, and only if an object calls for it."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def reason_to_hold(self, resource: Json) -> str:
        """Empty if no tool manages the object."""
        manager, instance = _marked_manager(resource), labels_of(resource).get(_INSTANCE)
        if not manager and instance:
            if self._instances is None:
                return (
                    f"Argo CD may manage this object, which has the label {_INSTANCE}:"
                    f" applications.{_ARGO_GROUP} could not be listed to rule that out"
                )
            manager = "Argo CD" if str(instance) in self._instances else ""
        if not manager:
            return ""
        return f"{manager} manages this object and may revert the change; change its source instead"

    @cached_property
    def _instances(self) -> set[str] | None:
        """The values that Applications give the label, or None if they cannot be known."""
        try:
            catalog = self._cluster.catalog()
            applications = [
                ref_of(msgspec.json.decode(raw))
                for served in catalog.types
                if (served.group, served.kind) == (_ARGO_GROUP, "Application")
                for page in self._cluster.pages(served)
                for raw in page
            ]
        except ClusterError:
            return None
        if _ARGO_GROUP in catalog.stale_groups:
            return None
        # An Application outside Argo CD's own namespace goes by both names.
        return {
            name[:_LABEL_LENGTH].rstrip("-_.")
            for each in applications
            for name in (each.name, f"{each.namespace}_{each.name}")
        }


def _marked_manager(resource: Json) -> str:
    managed_by = labels_of(resource).get("app.kubernetes.io/managed-by")
    for manager, marks in MARKS.items():
        places = ((field, mark) for field in ("labels", "annotations") for mark in marks)
        if managed_by == manager or any(dig(resource, "metadata", *place) for place in places):
            return manager
    return ""
