"""Look-ups that a suite answers itself. None of them reaches the network."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from backscan.cluster.catalog import NAMESPACES, ResourceType
from backscan.cluster.protocol import Cluster
from backscan.errors import EvaluationError, UnsupportedError
from backscan.fields import Field
from backscan.languages.jmespath.query import compile_query
from backscan.lookups.answers import answer_of
from backscan.lookups.lookups import Lookups
from backscan.objects import Json
from backscan.suites.folder import Folder

if TYPE_CHECKING:
    from backscan.registry.protocol import Registries


class _Response(NamedTuple):
    status: int
    body: Any


class Mocks:
    """A suite's `apiCallResponses` and `globalContextEntries`. Raises InputError."""

    def __init__(self, test: Field, folder: Folder) -> None:
        self.images: Registries | None = None
        # By method, which is empty for any, and address.
        self.responses = dict(map(_response, test["apiCallResponses"].elements()))
        self.entries = {
            each["name"].required().text(): _entry(each, folder)
            for each in test["globalContextEntries"].elements()
        }

    def response(self, method: str, address: str) -> _Response | None:
        return self.responses.get((method, address)) or self.responses.get(("", address))


class MockedLookups(Lookups):
    """For one policy and one object.

    It `is_blind` for a converted policy in a suite that describes no cluster: the original's
    look-ups had values or were undefined, so here they must not find an empty one.
    """

    def __init__(
        self,
        cluster: Cluster,
        mocks: Mocks,
        global_entries: Mapping[str, Json],
        *,
        for_cel: bool,
        is_blind: bool,
    ) -> None:
        super().__init__(cluster, global_entries=global_entries, registries=mocks.images)
        # Why the policy's result cannot be trusted, whatever it is.
        self.unanswered: list[str] = []
        self._mocks, self._for_cel, self._is_blind = mocks, for_cel, is_blind

    def get(self, resource_type: ResourceType, *address: Any, **asker: Any) -> Json | None:
        self._check_sighted(resource_type)
        return super().get(resource_type, *address, **asker)

    def objects(self, resource_type: ResourceType, *address: Any, **asker: Any) -> list[Json]:
        self._check_sighted(resource_type)
        return super().objects(resource_type, *address, **asker)

    def api_call(
        self, path: str, *, policy_namespace: str, method: str = "GET", body: Any = None
    ) -> Any:
        if response := self._mocks.response(method, path):
            return self._body(response)
        if method == "POST":
            raise self._unmocked("a POST to the cluster")
        return super().api_call(path, policy_namespace=policy_namespace, method=method, body=body)

    def service_call(self, url: str, *, policy_namespace: str, **request: Any) -> Any:
        if policy_namespace:
            raise EvaluationError("a namespaced policy cannot call a service")
        response = self._mocks.response(request.get("method", "GET"), url)
        if response is None:
            raise self._unmocked("a call to a service")
        if not (self._for_cel and isinstance(response.body, dict)):
            return self._body(response)
        # In Kyverno's CLI, CEL finds a mocked body under `body` too.
        return {"body": response.body} | response.body | {"statusCode": response.status}

    def global_entry(self, name: str, projection: str = "", *, policy_namespace: str) -> Any:
        if name not in self._mocks.entries:
            return super().global_entry(name, projection, policy_namespace=policy_namespace)
        data = self._opened(answer_of(self._mocks.entries[name]))
        if projection and not (isinstance(data, dict) and projection in data):
            raise EvaluationError(f"the suite's entry {name} has no projection {projection}")
        return data[projection] if projection else data

    def _check_sighted(self, wanted: ResourceType) -> None:
        if self._is_blind and wanted != NAMESPACES and not self.cluster.objects(wanted):
            problem = f"no value stands for a look-up of {wanted}; give some in clusterResources"
            self.unanswered.append(problem)
            raise UnsupportedError(problem)

    def _body(self, response: _Response) -> Any:
        if not 200 <= response.status < 300:
            raise EvaluationError(f"the call was answered with HTTP {response.status}")
        return self._opened(answer_of(response.body))

    def _unmocked(self, call: str) -> UnsupportedError:
        problem = f"{call} has no entry in apiCallResponses, and a suite never reaches the network"
        self.unanswered.append(problem)
        return UnsupportedError(problem)


def _response(field: Field) -> tuple[tuple[str, str], _Response]:
    field.only("url", "urlPath", "method", "response")
    address = field["urlPath"].text() or field["url"].required().text()
    method = Field(field["method"].text().upper(), field["method"].path).choice("GET", "POST")
    response = field["response"].required().only("statusCode", "body")
    status = response["statusCode"].value or 200
    if not isinstance(status, int):
        raise response["statusCode"].error("must be a number, such as 200")
    return (method, address.strip()), _Response(status, response["body"].value)


def _entry(field: Field, folder: Folder) -> Any:
    field.only("name", "data", "resources", "resourceFiles", "fieldPath", "projections")
    data = field["data"].value
    if data is None:
        data = [each.mapping() for each in field["resources"].elements()]
        data += [each.body for each in folder.documents(field["resourceFiles"].elements())]
    if field["fieldPath"].text():
        data = _selected(field["fieldPath"], data)
    projections = {
        each.only("name", "path")["name"].required().text(): _selected(each["path"], data)
        for each in field["projections"].elements()
    }
    return projections or data


def _selected(path: Field, data: Any) -> Any:
    try:
        return path.compiled(compile_query).search(data)
    except EvaluationError as error:
        raise path.error(str(error)) from None
