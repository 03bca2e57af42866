"""What a GlobalContextEntry asks for."""

from typing import Any, NamedTuple

from backscan.errors import ExpressionSyntaxError
from backscan.fields import Field
from backscan.objects import Json


class EntrySource(NamedTuple):
    """Either `path` or `url` is set."""

    path: str = ""
    # The entry holds the items of the listing at `path`, not the listing.
    takes_items: bool = False
    url: str = ""
    method: str = "GET"
    body: Json | None = None
    headers: dict[str, str] | None = None
    ca_bundle: str = ""


def source_of(entry: Json) -> EntrySource:
    """Raises PolicyError."""
    spec = Field(entry)["spec"]
    if (listed := spec["kubernetesResource"]).mapping():
        group, version = listed["group"].text(), listed["version"].required().text()
        prefix = f"/apis/{group}/{version}" if group else f"/api/{version}"
        if namespace := listed["namespace"].text():
            prefix += f"/namespaces/{namespace}"
        return EntrySource(f"{prefix}/{listed['resource'].required().text()}", takes_items=True)
    call = spec["apiCall"].required()
    service = call["service"]
    url = service["url"].text()
    return EntrySource(
        path="" if url else call["urlPath"].required().text(),
        url=url,
        method=call["method"].text() or "GET",
        body={each["key"].text(): each["value"].value for each in call["data"].elements()},
        headers={
            each["key"].text(): each["value"].text() for each in service["headers"].elements()
        },
        ca_bundle=service["caBundle"].text(),
    )


def projected(entry: Json, projection: str, data: Any) -> Any:
    """Raises PolicyError and EvaluationError."""
    from backscan.languages.jmespath.query import compile_query

    projections = Field(entry)["spec"]["projections"]
    for each in projections.elements():
        if each["name"].text() == projection:
            try:
                return compile_query(each["jmesPath"].required().text()).search(data)
            except ExpressionSyntaxError as error:
                raise each["jmesPath"].error(str(error)) from None
    raise projections.error(f"has none named {projection}")
