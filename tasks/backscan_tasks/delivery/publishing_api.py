"""Lists, writes and deletes backscan's reports in one cluster, and no one else's."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from backscan.cluster.catalog import Catalog, ResourceType
from backscan.errors import ClusterUnavailableError, ConflictError, NotFoundError, RefusedError
from backscan.objects import Json, qualified_name
from backscan.reports.policy_reports import REPORT_KINDS
from backscan_models.results.published_reports import Published
from backscan_tasks.delivery.publishing_reports import SELECTOR, Wanted, is_ours, record_of

if TYPE_CHECKING:
    from backscan.cluster.live.cluster import LiveCluster

VERBS = ("get", "list", "create", "patch", "delete")

_ATTEMPTS = 3


class Access(NamedTuple):
    """What a cluster lets backscan publish."""

    usable: list[ResourceType]
    unserved: list[str]
    denied: list[tuple[str, ResourceType]]

    @property
    def gaps(self) -> list[str]:
        gaps = [f"the cluster has no CRD for {each}" for each in self.unserved]
        for resource_type in dict.fromkeys(each for _, each in self.denied):
            verbs = ", ".join(verb for verb, each in self.denied if each == resource_type)
            gaps.append(f"the account is forbidden to {verbs} {resource_type}")
        return gaps


def report_types(catalog: Catalog, format: str) -> dict[str, ResourceType | None]:
    api_version, kind = REPORT_KINDS[format]
    return {each: catalog.for_kind(api_version, each) for each in (kind, f"Cluster{kind}")}


def review_access(cluster: "LiveCluster", catalog: Catalog, format: str) -> Access:
    types = report_types(catalog, format)
    served = [each for each in types.values() if each]
    denied = [(verb, e) for e in served for verb in VERBS if not cluster.allows(verb, e)]
    return Access(
        [each for each in served if all(each != other for _, other in denied)],
        [f"{kind} ({REPORT_KINDS[format][0]})" for kind, each in types.items() if not each],
        denied,
    )


class ReportApi:
    def __init__(self, cluster: "LiveCluster", cluster_id: int, writes_per_second: float) -> None:
        self.cluster, self.catalog = cluster, cluster.catalog()
        self.writes = 0
        self._cluster_id = cluster_id
        self._pause = 1 / writes_per_second
        self._last_write = time.monotonic()

    def type_of(self, api_version: str, namespace: str) -> ResourceType | None:
        kind = dict(REPORT_KINDS.values())[api_version]
        return self.catalog.for_kind(api_version, kind if namespace else f"Cluster{kind}")

    def pages(self, resource_type: ResourceType) -> Iterator[list[Published]]:
        for page in self.cluster.labelled_pages(resource_type, SELECTOR):
            reports = map(msgspec.json.decode, page)
            yield [record_of(self._cluster_id, each) for each in reports if is_ours(each)]

    def write(
        self, resource_type: ResourceType, wanted: Wanted, known: Published | None
    ) -> Published | None:
        """None if its namespace is going or gone. `known` saves a read, and may be out of date."""
        metadata = wanted.report["metadata"]
        namespace, name = metadata.get("namespace", ""), metadata["name"]
        for _ in range(_ATTEMPTS):
            with suppress(ConflictError, NotFoundError):
                if known:
                    return self._patch(resource_type, wanted, known)
                return self._create(resource_type, wanted)
            found = self.cluster.get(resource_type, namespace, name)
            if found and not is_ours(found):
                place = qualified_name(namespace, name)
                raise RefusedError(f"{resource_type} {place} exists, and is not backscan's")
            known = record_of(self._cluster_id, found) if found else None
            if known and known.digest == wanted.digest:
                return known
        raise _restless(resource_type, namespace, name)

    def delete(self, known: Published) -> None:
        """One that is gone, or has become someone else's, is left at that."""
        if not (resource_type := self.type_of(known.api_version, known.namespace)):
            return
        place = resource_type, known.namespace, known.name
        for _ in range(_ATTEMPTS):
            self._wait_for_turn()
            try:
                self.cluster.delete(*place, uid=known.uid, resource_version=known.resource_version)
            except NotFoundError:
                return
            except ConflictError:
                if not ((found := self.cluster.get(*place)) and is_ours(found)):
                    return
                known = record_of(self._cluster_id, found)
            else:
                return
        raise _restless(*place)

    def _create(self, resource_type: ResourceType, wanted: Wanted) -> Published | None:
        self._wait_for_turn()
        try:
            return self._record(wanted, self.cluster.create(resource_type, wanted.stamped()))
        except NotFoundError:
            if not self._is_served(resource_type):
                raise ClusterUnavailableError(f"{resource_type} are no longer served") from None
        except RefusedError as error:
            if "is being terminated" not in str(error):
                raise
        return None

    def _patch(self, resource_type: ResourceType, wanted: Wanted, known: Published) -> Published:
        report = wanted.stamped()
        fields = {name: report[name] for name in ("scope", "summary", "results")}
        fields["metadata/ownerReferences"] = report["metadata"]["ownerReferences"]
        operations = [{"op": "add", "path": f"/{k}", "value": v} for k, v in fields.items()]
        self._wait_for_turn()
        stored = self.cluster.patch(
            resource_type,
            known.namespace,
            known.name,
            operations,
            uid=known.uid,
            resource_version=known.resource_version,
        )
        return self._record(wanted, stored)

    def _is_served(self, resource_type: ResourceType) -> bool:
        return bool(self.cluster.catalog().for_kind(resource_type.api_version, resource_type.kind))

    def _record(self, wanted: Wanted, stored: Json) -> Published:
        # Whatever admission has made of it, writing the same again would change nothing.
        known = record_of(self._cluster_id, stored)
        return known._replace(object_key=wanted.key, digest=wanted.digest)

    def _wait_for_turn(self) -> None:
        time.sleep(max(0, self._last_write + self._pause - time.monotonic()))
        self._last_write = time.monotonic()
        self.writes += 1


def _restless(resource_type: ResourceType, namespace: str, name: str) -> RefusedError:
    place = qualified_name(namespace, name)
    return RefusedError(f"{resource_type} {place} kept changing between each read and write")
