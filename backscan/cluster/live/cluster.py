"""A running cluster, reached through its API server."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlencode

from backscan.cluster import addresses
from backscan.cluster.api_paths import is_segment
from backscan.cluster.builtin import builtin_shape, custom_shape
from backscan.cluster.catalog import NAMESPACES, Catalog, ResourceType
from backscan.cluster.live import payloads, watching
from backscan.cluster.live.calls import Caller, TimeLimits
from backscan.cluster.live.credentials import Credentials
from backscan.cluster.live.discovery import DISCOVERY_FORMATS, DISCOVERY_PATHS, catalog_of
from backscan.cluster.live.kubeconfig import IN_CLUSTER, load_context
from backscan.cluster.live.paging import Listing, pages_of
from backscan.cluster.live.transport import Request
from backscan.cluster.openapi import shape_of_kind
from backscan.cluster.shapes import Shape
from backscan.errors import (
    ClusterError,
    ClusterUnavailableError,
    ConflictError,
    ForbiddenError,
    ListingExpiredError,
    NotFoundError,
    RefusedError,
    UnknownOutcomeError,
)
from backscan.limits import PAGE_OBJECTS
from backscan.objects import Json, dig, qualified_name, ref_of

FIELD_MANAGER = "backscan"
_ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
_LISTING_ATTEMPTS = 3


class LiveCluster:
    """A `Cluster` that can also be written to. Threads may share one.

    Making one checks the configuration (InputError) and asks nothing of the server.
    """

    def __init__(
        self,
        kubeconfig: Path | None = None,
        context: str = "",
        *,
        in_cluster_first: bool = False,
        time_limits: TimeLimits | None = None,
        page_size: int = PAGE_OBJECTS,
    ) -> None:
        load = partial(load_context, kubeconfig, in_cluster_first=in_cluster_first)
        chosen = load(context)
        self.context_name = chosen.name
        # Renewing credentials must not follow a later `kubectl config use-context`.
        pinned = context if chosen.name == IN_CLUSTER else chosen.name
        self._credentials = Credentials(chosen, partial(load, pinned))
        self._caller = Caller(self._credentials, time_limits or TimeLimits())
        self._page_size = page_size
        self._shapes: dict[ResourceType, Shape | None] = {}

    def catalog(self) -> Catalog:
        """Asks the server every time, and forgets the shapes that were known until now."""
        self._shapes = {}
        action = "discover the API"
        requests = (Request("GET", path, DISCOVERY_FORMATS) for path in DISCOVERY_PATHS)
        return catalog_of(
            payloads.decoded(self._caller.call(request, action), dict, action)
            for request in requests
        )

    def pages(
        self,
        resource_type: ResourceType,
        namespace: str = "",
        *,
        on_version: Callable[[str], None] | None = None,
    ) -> Iterator[list[bytes]]:
        """After a ListingExpiredError, what was yielded is to be thrown away.

        `on_version` is given the listing's resourceVersion, once its last page has come.
        """
        return self._pages(resource_type, namespace, {}, on_version)

    def changes_since(
        self, resource_type: ResourceType, namespace: str, resource_version: str
    ) -> watching.Changes:
        """Takes a few seconds. Raises ListingExpiredError if the kind must be listed instead."""
        action = _action("watch", resource_type, namespace)
        return watching.changes_since(
            self._caller, resource_type, namespace, resource_version, action
        )

    def labelled_pages(self, resource_type: ResourceType, selector: str) -> Iterator[list[bytes]]:
        """As `pages`, in every namespace, of the objects that a label selector picks."""
        return self._pages(resource_type, "", {"labelSelector": selector})

    def objects(self, resource_type: ResourceType, namespace: str = "") -> list[Json]:
        attempt = 1
        while True:
            try:
                found = self._selected(resource_type, namespace, {})
            except ListingExpiredError:
                if attempt == _LISTING_ATTEMPTS:
                    raise
                attempt += 1
            else:
                return sorted(found, key=lambda each: ref_of(each).identity)

    def get(
        self, resource_type: ResourceType, namespace: str, name: str, subresource: str = ""
    ) -> Json | None:
        action = _action("get", resource_type, namespace, subresource)
        try:
            path = addresses.object_path(resource_type, namespace, name, subresource)
            return self._document(Request("GET", path), action)
        except NotFoundError:
            return None

    def read(self, path: str) -> Any:
        target = addresses.readable_target(path)
        return self._document(Request("GET", target), f"get {target.partition('?')[0]}")

    def review(self, path: str, body: Json) -> Json:
        path = addresses.review_path(path)
        request = Request("POST", path, body=body)
        return self._document(request, f"create {path.rpartition('/')[2]}")

    def shape(self, resource_type: ResourceType) -> Shape | None:
        shapes = self._shapes
        if resource_type not in shapes:
            shapes[resource_type] = self._published_shape(resource_type)
        return shapes[resource_type]

    def identity(self) -> str:
        """The uid of kube-system or, for an account that may not see it, a digest of the
        server's address and authority. Compare with `has_identity`."""
        try:
            system = self.current(NAMESPACES, "", "kube-system")
        except ForbiddenError:
            system = None
        return dig(system, "metadata", "uid") or self.endpoint_identity()

    def has_identity(self, identity: str) -> bool:
        """Also true when `identity` came from an account that could see less than this one."""
        return identity in (self.endpoint_identity(), self.identity())

    def allows(
        self, verb: str, resource_type: ResourceType, namespace: str = "", subresource: str = ""
    ) -> bool:
        attributes = {
            "verb": verb,
            "group": resource_type.group,
            "resource": resource_type.plural,
            "subresource": subresource,
            "namespace": namespace if resource_type.namespaced else "",
        }
        review = self.review(_ACCESS_REVIEWS, {"spec": {"resourceAttributes": attributes}})
        return dig(review, "status", "allowed") is True

    def patch(
        self,
        resource_type: ResourceType,
        namespace: str,
        name: str,
        operations: Sequence[Json],
        *,
        uid: str,
        resource_version: str,
        subresource: str = "",
        dry_run: bool = False,
        redact: bool = False,
        on_warning: Callable[[str], None] | None = None,
    ) -> Json:
        """Applies a JSON Patch to exactly that version of that object, and returns the result.

        Nothing was written after a ConflictError (it has changed), NotFoundError (it is gone, even
        if another has its name), ForbiddenError, RefusedError or ClusterUnavailableError, except
        for the last one's subclass UnknownOutcomeError. `redact` keeps values out of errors.

        `on_warning` is given each warning of the server's last answer, never redacted: an admission
        check may quote the object in one.
        """
        action = f"{_action('patch', resource_type, '', subresource)} "
        action += qualified_name(namespace, name)
        if not (uid and resource_version):
            raise RefusedError(f"cannot {action} without its uid and resourceVersion")
        # Last, so that no operation can undo them. A failed `test` would look like a bad path.
        guards = [
            {"op": "add", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/metadata/resourceVersion", "value": resource_version},
        ]
        query = _write_query(dry_run=dry_run)
        request = Request(
            "PATCH",
            f"{addresses.object_path(resource_type, namespace, name, subresource)}?{query}",
            content_type="application/json-patch+json",
            body=[*operations, *guards],
        )
        try:
            body = self._caller.call(
                request,
                action,
                writes=not dry_run,
                redact=redact or resource_type.is_secret,
                on_warning=on_warning,
            )
        except (ConflictError, RefusedError) as refusal:
            # The server applies a patch before it compares versions, so a patch that no longer
            # fits a changed object looks like a bad one.
            place = resource_type, namespace, name
            raise self._explained(refusal, place, uid, resource_version, action) from None
        return _stored(body, action, dry_run=dry_run)

    def create(
        self,
        resource_type: ResourceType,
        resource: Json,
        *,
        dry_run: bool = False,
        redact: bool = False,
        on_warning: Callable[[str], None] | None = None,
    ) -> Json:
        """Returns the object as stored. Errors and options are those of `patch`, but ConflictError
        means that the name is taken, and NotFoundError that the namespace is missing."""
        namespace, name = (dig(resource, "metadata", each) or "" for each in ("namespace", "name"))
        action = f"create {resource_type} {qualified_name(namespace, name)}"
        # The name is the guard that makes the request safe to repeat.
        if not name or (resource_type.namespaced and not namespace):
            raise RefusedError(f"cannot {action} without its name and namespace")
        path = addresses.collection_path(resource_type, namespace)
        request = Request("POST", f"{path}?{_write_query(dry_run=dry_run)}", body=resource)
        try:
            body = self._caller.call(
                request,
                action,
                writes=not dry_run,
                redact=redact or resource_type.is_secret,
                on_warning=on_warning,
            )
        except ConflictError:
            raise ConflictError(f"cannot {action}: it already exists") from None
        return _stored(body, action, dry_run=dry_run)

    def delete(
        self,
        resource_type: ResourceType,
        namespace: str,
        name: str,
        *,
        uid: str,
        resource_version: str,
        propagation: str = "",
        dry_run: bool = False,
        on_warning: Callable[[str], None] | None = None,
    ) -> None:
        """Deletes exactly that version of that object, which finalizers may keep for a while.

        `propagation` is Foreground, Background, Orphan, or empty for the kind's default. Errors
        and options are those of `patch`.
        """
        action = f"delete {resource_type} {qualified_name(namespace, name)}"
        if not (uid and resource_version):
            raise RefusedError(f"cannot {action} without its uid and resourceVersion")
        options: Json = {"preconditions": {"uid": uid, "resourceVersion": resource_version}}
        if propagation:
            options["propagationPolicy"] = propagation
        # Beside a body the server does not read the query, so the dry run has to be in the body.
        if dry_run:
            options["dryRun"] = ["All"]
        path = addresses.object_path(resource_type, namespace, name, "")
        try:
            self._caller.call(
                Request("DELETE", path, body=options),
                action,
                writes=not dry_run,
                redact=resource_type.is_secret,
                on_warning=on_warning,
            )
        except ConflictError as refusal:
            place = resource_type, namespace, name
            raise self._explained(refusal, place, uid, resource_version, action) from None

    def close(self) -> None:
        self._caller.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _explained(
        self,
        refusal: ClusterError,
        place: tuple[ResourceType, str, str],
        uid: str,
        resource_version: str,
        action: str,
    ) -> ClusterError:
        """The guard that failed, if one did."""
        try:
            metadata = dig(self.current(*place), "metadata")
        except ForbiddenError:
            return refusal
        if dig(metadata, "uid") != uid:
            return NotFoundError(f"cannot {action}: it was deleted or replaced")
        if dig(metadata, "resourceVersion") != resource_version:
            return ConflictError(f"cannot {action}: it has changed since it was read")
        return refusal

    def _document(self, request: Request, action: str) -> Json:
        return payloads.document_of(self._caller.call(request, action), action)

    def _pages(
        self,
        resource_type: ResourceType,
        namespace: str,
        selection: dict[str, str],
        on_version: Callable[[str], None] | None = None,
    ) -> Iterator[list[bytes]]:
        action = _action("list", resource_type, namespace)
        if not namespace or is_segment(namespace):
            listing = Listing(resource_type, namespace, selection, action)
            yield from pages_of(self._caller, listing, self._page_size, on_version)

    def _selected(
        self, resource_type: ResourceType, namespace: str, selection: dict[str, str]
    ) -> list[Json]:
        action = _action("list", resource_type, namespace)
        pages = self._pages(resource_type, namespace, selection)
        return [payloads.decoded(text, dict, action) for page in pages for text in page]

    def current(self, resource_type: ResourceType, namespace: str, name: str) -> Json | None:
        """One object, for an account that may either get or list it."""
        try:
            return self.get(resource_type, namespace, name)
        except ForbiddenError:
            escaped = name.translate({ord(mark): f"\\{mark}" for mark in "\\,="})
            selection = {"fieldSelector": f"metadata.name={escaped}"}
            return next(iter(self._selected(resource_type, namespace, selection)), None)

    def endpoint_identity(self) -> str:
        """A digest of the server's address and authority."""
        known = self._credentials.address.encode() + b"\n" + self._credentials.authority.strip()
        return f"endpoint-{hashlib.sha256(known).hexdigest()[:27]}"

    def _published_shape(self, resource_type: ResourceType) -> Shape | None:
        request = Request("GET", f"/openapi/v3{addresses.group_path(resource_type)}")
        try:
            document = self._document(request, f"get the schema of {resource_type}")
        except (ForbiddenError, NotFoundError):
            return builtin_shape(resource_type)
        shape = shape_of_kind(resource_type, dig(document, "components", "schemas") or {})
        return custom_shape(shape) if shape and not builtin_shape(resource_type) else shape


def _write_query(*, dry_run: bool) -> str:
    options = {"fieldManager": FIELD_MANAGER, "fieldValidation": "Strict"}
    return urlencode(options | ({"dryRun": "All"} if dry_run else {}))


def _stored(body: bytes, action: str, *, dry_run: bool) -> Json:
    try:
        return payloads.document_of(body, action)
    except (ClusterUnavailableError, RefusedError) as error:
        raise (error if dry_run else UnknownOutcomeError(str(error))) from None


def _action(verb: str, resource_type: ResourceType, namespace: str, subresource: str = "") -> str:
    resource = f"{resource_type}/{subresource}" if subresource else str(resource_type)
    scope = f" in namespace {namespace}" if namespace and resource_type.namespaced else ""
    return f"{verb} {resource}{scope}"
