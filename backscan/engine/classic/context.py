"""A rule's `context`: named values that are loaded when an expression first names them."""

from collections.abc import Callable
from typing import Any

from backscan.cluster.catalog import ResourceType
from backscan.engine.classic.admission import unless_supplied
from backscan.engine.classic.scope import Scope
from backscan.engine.classic.variables import (
    VARIABLE,
    Render,
    as_text,
    compile_template,
    explained,
    query_of,
)
from backscan.engine.pod_templates import pod_spec_of
from backscan.errors import EvaluationError, UnsupportedError
from backscan.fields import Field
from backscan.languages.jmespath.query import AbsentValueError, compile_query
from backscan.policies.admission import current_request

Context = Callable[[Scope], Scope]

_CONFIG_MAPS = ResourceType("", "v1", "ConfigMap", "configmaps", namespaced=True)


def compile_context(field: Field, policy_namespace: str) -> Context:
    """`policy_namespace` is empty for a cluster-wide policy."""
    entries = [_entry(each, policy_namespace) for each in field.elements()]

    def extended(scope: Scope) -> Scope:
        for name, load in entries:
            scope = scope.defer(name, load)
        return scope

    return extended


def _entry(field: Field, policy_namespace: str) -> tuple[str, Render]:
    field.only("name", *_SOURCES)
    sources = [source for source in _SOURCES if field[source].present]
    if len(sources) != 1:
        raise field.error("must have exactly one source", f"give one of {', '.join(_SOURCES)}")
    name = field["name"].required().text()
    fetch = _SOURCES[sources[0]](field[sources[0]], policy_namespace)

    def load(scope: Scope) -> Any:
        try:
            return fetch(scope)
        except EvaluationError as error:
            raise explained(f"failed to load context entry {name}", error) from None

    if current_request() and sources != ["variable"]:
        return name, unless_supplied(name, sources[0], load)
    return name, load


def _text(field: Field) -> Callable[[Scope], str]:
    field.text()
    render = compile_template(field).render if field.present else lambda _: ""
    return lambda scope: as_text(render(scope))


def compile_selection(field: Field) -> Callable[[Scope, Any], Any]:
    """A `jmesPath`, which may hold variables, to run over some data or over the scope itself."""
    if not field.text():
        return lambda _, data: data
    if not VARIABLE.search(field.text()):
        field.compiled(compile_query)
    expression = _text(field)

    def select(scope: Scope, data: Any) -> Any:
        query = query_of(expression(scope))
        return scope.search(query) if data is scope else query.search(data)

    return select


def _variable(field: Field, _policy_namespace: str) -> Render:
    field.only("value", "jmesPath", "default")
    has_value, has_default = field["value"].present, field["default"].present
    has_source = has_value or bool(field["jmesPath"].text())
    source = compile_template(field["value"]).render if has_value else lambda scope: scope
    select = compile_selection(field["jmesPath"])
    fallback = compile_template(field["default"]).render

    def load(scope: Scope) -> Any:
        default, data = fallback(scope), source(scope)
        try:
            value = select(scope, data) if has_source else None
        except EvaluationError as error:
            if not has_default or isinstance(error, UnsupportedError):
                raise
            value = default
        if value is None and not has_value:
            value = default
        if value is None:
            raise AbsentValueError("it is null and has no default")
        return value

    return load


def _config_map(field: Field, policy_namespace: str) -> Render:
    field.only("name", "namespace")
    name_of, namespace_of = _text(field["name"].required()), _text(field["namespace"])

    def load(scope: Scope) -> Any:
        namespace, name = namespace_of(scope) or "default", name_of(scope)
        found = scope.lookups.get(_CONFIG_MAPS, namespace, name, policy_namespace=policy_namespace)
        if found is None:
            raise EvaluationError(f"ConfigMap {namespace}/{name} was not found")
        return {"data": found.get("data"), "metadata": found["metadata"]}

    return load


def _api_call(field: Field, policy_namespace: str) -> Render:
    field.only("urlPath", "service", "method", "data", "jmesPath", "default")
    if field["service"].present == bool(field["urlPath"].text()):
        raise field.error("must have either urlPath or service", "give exactly one of them")
    method = field["method"].choice("GET", "POST", default="GET")
    data, select = _pairs(field["data"]), compile_selection(field["jmesPath"])
    default = field["default"].value
    service = field["service"].only("url", "headers", "caBundle")
    address = _text(service["url"].required() if service.present else field["urlPath"])
    headers_of, ca_bundle = _pairs(service["headers"]), _text(service["caBundle"])

    def load(scope: Scope) -> Any:
        url, body = address(scope), data(scope) if method == "POST" else None
        headers = {name: as_text(value) for name, value in headers_of(scope).items()}
        bundle, lookups = ca_bundle(scope), scope.lookups
        try:
            if service.present:
                answer = lookups.service_call(
                    url,
                    policy_namespace=policy_namespace,
                    method=method,
                    body=body,
                    headers=headers,
                    ca_bundle=bundle,
                )
            else:
                answer = lookups.api_call(
                    url, policy_namespace=policy_namespace, method=method, body=body
                )
        except EvaluationError as error:
            if default is None or isinstance(error, UnsupportedError):
                raise
            return default
        return select(scope, answer)

    return load


def _pairs(field: Field) -> Render:
    pairs = {each["key"].required().text(): each["value"].value for each in field.elements()}
    return compile_template(Field(pairs, field.path)).render


def _global_reference(field: Field, policy_namespace: str) -> Render:
    field.only("name", "jmesPath")
    name_of, select = _text(field["name"].required()), compile_selection(field["jmesPath"])

    def load(scope: Scope) -> Any:
        name, _, projection = name_of(scope).partition(".")
        return select(
            scope, scope.lookups.global_entry(name, projection, policy_namespace=policy_namespace)
        )

    return load


def _image_registry(field: Field, policy_namespace: str) -> Render:
    from backscan.lookups.images import ImageLookups, read_credentials

    reference, select = _text(field["reference"].required()), compile_selection(field["jmesPath"])
    credentials = read_credentials(field["imageRegistryCredentials"])

    def load(scope: Scope) -> Any:
        request = scope["request"]
        images = ImageLookups(
            scope.lookups,
            credentials,
            policy_namespace=policy_namespace,
            namespace=request.get("namespace") or "",
            pod_spec=pod_spec_of(request.get("object") or {}),
        )
        return select(scope, images.describe(reference(scope)))

    return load


_SOURCES: dict[str, Callable[[Field, str], Render]] = {
    "variable": _variable,
    "configMap": _config_map,
    "apiCall": _api_call,
    "globalReference": _global_reference,
    "imageRegistry": _image_registry,
}
