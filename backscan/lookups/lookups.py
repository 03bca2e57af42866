"""What a rule may read besides its own object. Each answer is fetched once and kept."""

import copy
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from backscan.cluster.addresses import readable_target, review_path
from backscan.cluster.api_paths import ApiPath, is_segment, parse_api_path
from backscan.cluster.catalog import NAMESPACES, Catalog, ResourceType
from backscan.cluster.protocol import Cluster
from backscan.errors import (
    ClusterUnavailableError,
    EvaluationError,
    PolicyError,
    RefusedError,
    UnsupportedError,
)
from backscan.lookups.answers import Answer, Answers, answer_of, without_secrets
from backscan.lookups.global_entries import projected, source_of
from backscan.objects import NAME_LABEL, Json, labels_of
from backscan.secrets import WITHHELD

if TYPE_CHECKING:
    from backscan.registry.protocol import Registries

_SECRETS = ResourceType("", "v1", "Secret", "secrets", namespaced=True)


class Lookups:
    """One run's view of a cluster. Answers are shared: never modify them.

    Rules must ask every time and keep nothing between objects, because the counters tell the
    scan which verdicts depend on other objects and which may quote a Secret.

    A look-up that cannot be answered raises EvaluationError, and a forbidden one is also added
    to `gaps`. Only ClusterUnavailableError passes through; with `keeps_outages` it is raised again
    without asking. A policy can read nothing outside its
    `policy_namespace`, which is empty for a cluster-wide one.
    """

    def __init__(
        self,
        cluster: Cluster,
        *,
        global_entries: Mapping[str, Json] | None = None,
        allowed_hosts: Collection[str] = (),
        keeps_outages: bool = False,
        registries: "Registries | None" = None,
    ) -> None:
        self.cluster = cluster
        # For whoever drives a scan. A rule calls `registries`, which counts the read.
        self.given_registries = registries
        self.reads = 0
        self.secret_reads = 0
        self.label_reads = 0
        self.gaps: set[str] = set()
        self._global_entries = global_entries or {}
        self._allowed_hosts = allowed_hosts
        self._answers = Answers(keeps_outages=keeps_outages)
        self._stand_in: str | None = None

    def masking(self, stand_in: str) -> "Lookups":
        """The same answers, with `stand_in` in place of every value of a Secret."""
        view = copy.copy(self)
        view._stand_in = stand_in
        return view

    def renewed(self) -> "Lookups":
        """With no answers but the catalog, for a decision that must rest on the present."""
        view, catalog = copy.copy(self), Answer(self.catalog())
        view.gaps, view._answers = set(), Answers(keeps_outages=False)
        view._answers.recall(("catalog",), lambda: catalog)
        return view

    @contextmanager
    def guarding_secrets(self, asker: str, *, knows_secret: bool) -> Iterator[None]:
        """A failure names the address that was asked for, which a Secret's value can be part of."""
        secret_reads, gaps = self.secret_reads, self.gaps.copy()
        try:
            yield
        except ClusterUnavailableError:
            if not knows_secret and self.secret_reads == secret_reads:
                raise
            problem = f"a look-up of {asker} got no answer; {WITHHELD}"
            raise ClusterUnavailableError(problem) from None
        finally:
            if (knows_secret or self.secret_reads != secret_reads) and self.gaps != gaps:
                self.gaps.intersection_update(gaps)
                self.gaps.add(f"a look-up of {asker} was forbidden; {WITHHELD}")

    def catalog(self) -> Catalog:
        answer = self._answers.recall(("catalog",), lambda: Answer(self.cluster.catalog()))
        catalog: Catalog = self._opened(answer)
        return catalog

    def namespace(self, name: str) -> Json | None:
        return self.get(NAMESPACES, "", name, policy_namespace="") if name else None

    def namespace_labels(self, name: str) -> Mapping[str, str]:
        """Not counted in `reads`: a scan watches the labels of each object's namespace itself."""

        def fetch() -> Answer:
            found = self.cluster.get(NAMESPACES, "", name) if is_segment(name) else None
            return Answer(labels_of(found) | {NAME_LABEL: name})

        self.label_reads += 1
        labels: Mapping[str, str] = self._opened(self._answers.recall(name, fetch)) if name else {}
        return labels

    def get(
        self, resource_type: ResourceType, namespace: str, name: str, *, policy_namespace: str
    ) -> Json | None:
        namespace = namespace if resource_type.namespaced else ""
        _check_confined(policy_namespace, name if _is_namespace(resource_type) else namespace)
        if not is_segment(name) or (namespace and not is_segment(namespace)):
            raise EvaluationError(f"a look-up of {resource_type} needs a valid name and namespace")
        found: Json | None = self._read(
            ("get", resource_type, namespace, name),
            lambda: self.cluster.get(resource_type, namespace, name),
        )
        return found

    def objects(
        self, resource_type: ResourceType, namespace: str, *, policy_namespace: str
    ) -> list[Json]:
        namespace = namespace if resource_type.namespaced else ""
        _check_confined(policy_namespace, namespace)
        if namespace and not is_segment(namespace):
            raise EvaluationError(f"a look-up of {resource_type} needs a valid namespace")
        found: list[Json] = self._read(
            ("list", resource_type, namespace),
            lambda: self.cluster.objects(resource_type, namespace),
        )
        return found

    def api_call(
        self, path: str, *, policy_namespace: str, method: str = "GET", body: Any = None
    ) -> Any:
        def fetch() -> Any:
            parsed = parse_api_path(path)
            _check_confined(
                policy_namespace, parsed.name if _is_namespace(parsed) else parsed.namespace
            )
            if method == "GET":
                return self.cluster.read(readable_target(path))
            if method == "POST":
                return self.cluster.review(review_path(path), body or {})
            raise RefusedError("a look-up never writes, so its method must be GET or POST")

        return self._read(("call", policy_namespace, method, path, _frozen(body)), fetch)

    def global_entry(self, name: str, projection: str = "", *, policy_namespace: str) -> Any:
        """An entry given with the policies, or else the cluster's own."""

        def fetch() -> Answer:
            secret_reads, gaps = self.secret_reads, self.gaps.copy()
            try:
                answer = Answer(self._entry_value(name, projection, policy_namespace))
            except PolicyError as error:
                answer = Answer(failure=f"GlobalContextEntry {name}: {error}")
            except EvaluationError as error:
                answer = Answer(failure=str(error), is_denied=isinstance(error, UnsupportedError))
            gap = min(self.gaps - gaps, default="")
            return answer._replace(has_secret=self.secret_reads != secret_reads, gap=gap)

        self.reads += 1
        key = "entry", policy_namespace, name, projection, self._stand_in
        return self._opened(self._answers.recall(key, fetch))

    def service_call(
        self,
        url: str,
        *,
        policy_namespace: str,
        method: str = "GET",
        body: Any = None,
        headers: Mapping[str, str] | None = None,
        ca_bundle: str = "",
    ) -> Any:
        def fetch() -> Any:
            from backscan.lookups.services import call_service

            return call_service(
                url,
                allowed_hosts=self._allowed_hosts,
                method=method,
                body=body,
                headers=headers or {},
                ca_bundle=ca_bundle,
            )

        if policy_namespace:
            raise EvaluationError("a namespaced policy cannot call a service")
        request = _frozen([body, dict(headers or {})])
        return self._read(("service", method, url, request, ca_bundle), fetch)

    def registries(self) -> "Registries":
        self.reads += 1
        if self.given_registries is None:
            raise UnsupportedError("asking image registries is not supported by this command")
        return self.given_registries

    def registry_secret(self, namespace: str, name: str, *, policy_namespace: str) -> Json | None:
        """For credentials and public keys, which no rule sees. So no message need be withheld.

        A refusal is no gap either: most images can be read without their pull secrets.
        """
        self.reads += 1
        _check_confined(policy_namespace, namespace)
        if not is_segment(name) or not is_segment(namespace):
            return None
        answer = self._answers.recall(
            ("get", _SECRETS, namespace, name),
            lambda: answer_of(self.cluster.get(_SECRETS, namespace, name)),
        )
        found: Json | None = self._opened(answer._replace(has_secret=False, gap=""))
        return found

    def _read(self, key: Hashable, fetch: Callable[[], Any]) -> Any:
        self.reads += 1
        answer = self._answers.recall(key, lambda: answer_of(fetch()))
        if answer.has_secret and (stand_in := self._stand_in) is not None:
            value = answer.value
            answer = self._answers.recall(
                (key, stand_in), lambda: Answer(without_secrets(value, stand_in), has_secret=True)
            )
        return self._opened(answer)

    def _opened(self, answer: Answer) -> Any:
        self.secret_reads += answer.has_secret
        if answer.is_unanswered:
            raise ClusterUnavailableError(answer.failure)
        if answer.gap:
            self.gaps.add(answer.gap)
        if answer.failure:
            raise (UnsupportedError if answer.is_denied else EvaluationError)(answer.failure)
        return answer.value

    def _entry_value(self, name: str, projection: str, policy_namespace: str) -> Any:
        entry = self._global_entries.get(name) or self._installed_entry(name)
        source = source_of(entry)
        if source.url:
            data = self.service_call(
                source.url,
                policy_namespace=policy_namespace,
                method=source.method,
                body=source.body,
                headers=source.headers,
                ca_bundle=source.ca_bundle,
            )
        else:
            data = self.api_call(
                source.path,
                policy_namespace=policy_namespace,
                method=source.method,
                body=source.body,
            )
        if source.takes_items:
            head = {"apiVersion": data["apiVersion"], "kind": data["kind"].removesuffix("List")}
            data = [head | item for item in data.get("items") or ()]
        return projected(entry, projection, data) if projection else data

    def _installed_entry(self, name: str) -> Json:
        for each in self.catalog().types:
            if (each.group, each.kind) == ("kyverno.io", "GlobalContextEntry"):
                if entry := self.get(each, "", name, policy_namespace=""):
                    return entry
                break
        raise EvaluationError(f"there is no GlobalContextEntry named {name}")


def _is_namespace(resource: ResourceType | ApiPath) -> bool:
    return resource.plural == "namespaces" and not resource.group


def _check_confined(policy_namespace: str, namespace: str) -> None:
    if policy_namespace and namespace != policy_namespace:
        problem = f"a policy in namespace {policy_namespace} can read only that namespace"
        raise EvaluationError(problem)


def _frozen(body: Any) -> bytes:
    return b"" if body is None else msgspec.json.encode(body, order="sorted")
