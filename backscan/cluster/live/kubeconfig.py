"""Finds a context in kubeconfig files by kubectl's rules, and checks it for the client library.

The library's merger lets the last file of a list choose the context, and its errors quote tokens.
"""

import base64
import contextlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from backscan.errors import InputError
from backscan.objects import Json

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
IN_CLUSTER = "in-cluster"

_Section = TypeVar("_Section")


class Named(msgspec.Struct):
    name: str
    value: str = ""
    extension: Any = None


class Plugin(msgspec.Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[Named] = []
    install_hint: str = ""
    interactive_mode: str = ""
    provide_cluster_info: bool = False


class Provider(msgspec.Struct):
    name: str
    config: dict[str, str] = {}


class Server(msgspec.Struct, rename="kebab", omit_defaults=True):
    server: str
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: list[Named] = []


class User(msgspec.Struct, rename="kebab", omit_defaults=True):
    token: str = ""
    token_file: str = msgspec.field(name="tokenFile", default="")
    username: str = ""
    password: str = ""
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    plugin: Plugin | None = msgspec.field(name="exec", default=None)
    auth_provider: Provider | None = None
    as_user: str = msgspec.field(name="as", default="")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _Context(msgspec.Struct):
    cluster: str
    user: str = ""


class _File(msgspec.Struct, rename="kebab"):
    current_context: str = ""
    contexts: list[Json] = []
    clusters: list[Json] = []
    users: list[Json] = []


@dataclass(frozen=True, slots=True)
class Context:
    """A context's cluster and user, each with the file that its relative paths start from."""

    name: str
    server: Server = field(repr=False)
    server_file: Path
    user: User = field(repr=False)
    user_file: Path
    user_name: str = ""


def load_context(kubeconfig: Path | None, context: str, *, in_cluster_first: bool) -> Context:
    """A file or a context that is named always wins over the pod's own account."""
    if kubeconfig is not None:
        return _chosen([kubeconfig.expanduser()], context)
    is_pod = os.environ.get("KUBERNETES_SERVICE_HOST") and os.access(
        SERVICE_ACCOUNT / "token", os.F_OK
    )
    if is_pod and not context and in_cluster_first:
        return _in_cluster()
    listed = [Path(each) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]
    candidates = listed or [Path.home() / ".kube" / "config"]
    if present := [path for path in candidates if os.access(path, os.F_OK)]:
        return _chosen(present, context)
    # Unlike kubectl, a mistyped KUBECONFIG does not lead to the pod's own cluster.
    if is_pod and not context and not listed:
        return _in_cluster()
    raise InputError(
        f"no cluster is configured: there is no kubeconfig at {', '.join(map(str, candidates))}",
        remedy="name one with --kubeconfig or KUBECONFIG",
    )


def read_document(path: Path) -> Any:
    try:
        content = path.read_bytes()
        # PyYAML refuses JSON that is indented with tabs.
        with contextlib.suppress(ValueError):
            return json.loads(content)
        return next(yaml.safe_load_all(content), None) or {}
    except OSError as error:
        raise InputError(f"cannot read the kubeconfig: {error.strerror}", file=str(path)) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own text quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else 0
        raise InputError("the kubeconfig is not valid YAML", file=str(path), line=line) from None


def _in_cluster() -> Context:
    from kubernetes.client import Configuration
    from kubernetes.config.incluster_config import ConfigException, InClusterConfigLoader

    token, loaded = SERVICE_ACCOUNT / "token", Configuration()
    try:
        InClusterConfigLoader(token, str(SERVICE_ACCOUNT / "ca.crt")).load_and_set(loaded)
    except (ConfigException, OSError) as error:
        raise InputError(
            f"the pod's account is unusable: {error}", file=str(SERVICE_ACCOUNT)
        ) from None
    server = Server(loaded.host, certificate_authority=loaded.ssl_ca_cert)
    return Context(IN_CLUSTER, server, token, User(token_file=token.name), token)


def _chosen(paths: list[Path], context: str) -> Context:
    """In a list of files, the first to set a value or define a name wins."""
    files = {path.absolute(): _converted(read_document(path), _File, path, "") for path in paths}
    name = context or next(filter(None, (each.current_context for each in files.values())), "")
    if not name:
        raise InputError(
            "no current-context is set",
            file=os.pathsep.join(map(str, files)),
            remedy="set one, or choose a context with --context",
        )
    chosen, context_file = _entry(files, "context", name, _Context)
    server, server_file = _entry(files, "cluster", chosen.cluster, Server)
    _check_source(
        server_file,
        "certificate-authority",
        server.certificate_authority,
        server.certificate_authority_data,
    )
    if not chosen.user:
        return Context(name, server, server_file, User(), context_file)
    user, user_file = _entry(files, "user", chosen.user, User)
    _check_source(
        user_file, "client-certificate", user.client_certificate, user.client_certificate_data
    )
    _check_source(user_file, "client-key", user.client_key, user.client_key_data)
    _check_source(user_file, "tokenFile", user.token_file)
    return Context(name, server, server_file, user, user_file, chosen.user)


def _check_source(kubeconfig: Path, field: str, file: str, data: str = "") -> None:
    try:
        base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise InputError("is not base64", file=str(kubeconfig), field=f"{field}-data") from None
    path = kubeconfig.parent / file
    if (
        file
        and not data
        and not (file.isprintable() and os.access(path, os.R_OK) and not path.is_dir())
    ):
        # A key pasted into the wrong field must not be printed as a file name.
        shown = file if len(file) < 200 and file.isprintable() else "the file"
        raise InputError(f"cannot read {shown}", file=str(kubeconfig), field=field)


def _entry(
    files: dict[Path, _File], noun: str, name: str, section: type[_Section]
) -> tuple[_Section, Path]:
    known = []
    for path, config in files.items():
        for entry in getattr(config, f"{noun}s"):
            if entry.get("name") == name:
                return _converted(entry.get(noun, {}), section, path, f"{noun} {name!r}"), path
            known.append(str(entry.get("name")))
    raise InputError(
        f"there is no {noun} named {name!r}",
        file=os.pathsep.join(map(str, files)),
        remedy=f"choose one of {', '.join(known)}" if known else "",
    )


def _converted(value: Any, section: type[_Section], path: Path, place: str) -> _Section:
    try:
        return msgspec.convert(_without_nulls(value), section)
    except (msgspec.ValidationError, RecursionError) as error:
        raise InputError(f"not a valid kubeconfig: {error}", file=str(path), field=place) from None


def _without_nulls(value: Any) -> Any:
    """kubectl writes `env: null` and the like for what is empty."""
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return value
