"""Chooses a cluster and an account by kubectl's rules.

The Python client's loader is not used: it lets the last file of a KUBECONFIG list choose the
context, ignores impersonation, and goes on without credentials when a plugin fails.
"""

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


class Server(msgspec.Struct, rename="kebab"):
    server: str
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    extensions: list[Named] = []


class User(msgspec.Struct, rename="kebab"):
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
class Access:
    """A context's cluster and user, each with the file that its relative paths start from."""

    context: str
    server: Server = field(repr=False)
    server_file: Path
    user: User = field(repr=False)
    user_file: Path


def load_access(kubeconfig: Path | None, context: str, *, in_cluster_first: bool) -> Access:
    """A file or a context that is named always wins over the pod's own account."""
    if kubeconfig is not None:
        return _chosen([kubeconfig.expanduser()], context)
    own = None if context else _in_cluster()
    if own and in_cluster_first:
        return own
    listed = [Path(each) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]
    candidates = listed or [Path.home() / ".kube" / "config"]
    if present := [path for path in candidates if os.access(path, os.F_OK)]:
        return _chosen(present, context)
    # Unlike kubectl, a mistyped KUBECONFIG does not lead to the pod's own cluster.
    if own and not listed:
        return own
    raise InputError(
        f"no cluster is configured: there is no kubeconfig at {', '.join(map(str, candidates))}",
        remedy="name one with --kubeconfig or KUBECONFIG",
    )


def _in_cluster() -> Access | None:
    host = os.environ.get("KUBERNETES_SERVICE_HOST")
    port = os.environ.get("KUBERNETES_SERVICE_PORT")
    token = SERVICE_ACCOUNT / "token"
    if not (host and port and os.access(token, os.F_OK)):
        return None
    url = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    server = Server(url, certificate_authority="ca.crt")
    return Access(IN_CLUSTER, server, token, User(token_file=token.name), token)


def _chosen(paths: list[Path], context: str) -> Access:
    """In a list of files, the first to set a value or define a name wins."""
    files = {path.absolute(): _read(path) for path in paths}
    name = context or next(filter(None, (each.current_context for each in files.values())), "")
    if not name:
        raise InputError(
            "no current-context is set",
            file=os.pathsep.join(map(str, files)),
            remedy="set one, or choose a context with --context",
        )
    chosen, context_file = _entry(files, "context", name, _Context)
    server, server_file = _entry(files, "cluster", chosen.cluster, Server)
    if not chosen.user:
        return Access(name, server, server_file, User(), context_file)
    return Access(name, server, server_file, *_entry(files, "user", chosen.user, User))


def _read(path: Path) -> _File:
    try:
        document = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the kubeconfig: {error.strerror}", file=str(path)) from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own text quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else 0
        raise InputError("the kubeconfig is not valid YAML", file=str(path), line=line) from None
    return _converted(document or {}, _File, path, "")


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
