"""The addresses of pages. Names go in the query, as those of clusters can hold slashes."""

from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request

from backscan.objects import Ref


def link(path: str, **parameters: Any) -> str:
    given = {name: 1 if value is True else value for name, value in parameters.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


def varied(request: Request, **changes: Any) -> str:
    """The present page with other parameters, from its start unless `page` is among them."""
    return link(request.scope["path"], **{**request.query_params, "page": None, **changes})


def object_link(cluster: str, row: Any) -> str:
    """For a row of `objects`, `health` or `changes`."""
    group, kind, namespace, name = Ref(row.api_version, row.kind, row.namespace, row.name).identity
    return link("/object", cluster=cluster, group=group, kind=kind, namespace=namespace, name=name)


def workload_link(cluster: str, row: Any, dormant: bool = False) -> str:
    """For a row of `objects` or `problems`."""
    names = {"kind": row.workload_kind, "namespace": row.namespace, "name": row.workload_name}
    return link("/workload", cluster=cluster, group=row.workload_group, **names, dormant=dormant)
