"""Has the client library refresh an OIDC token: over verified TLS, in time, and saved."""

import contextlib
import fcntl
import os
import ssl
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import yaml
from kubernetes.config.kube_config import ConfigNode, KubeConfigLoader

from backscan.cluster.live.kubeconfig import Context, Provider, read_document
from backscan.errors import ClusterUnavailableError
from backscan.objects import Json, dig

_AUTHORITY = "idp-certificate-authority"


def id_token(loader: KubeConfigLoader, context: Context, chosen: Provider, seconds: float) -> str:
    # A refresh token may work only once, so processes take turns, and each reads the latest.
    path = context.user_file.resolve()
    with _locked(path.parent):
        document = read_document(path)
        saved = _provider_config(document, context.user_name)
        # The name may have passed to an account that is meant for another cluster.
        if any(saved.get(key) != chosen.config.get(key) for key in ("idp-issuer-url", "client-id")):
            raise _failure("the kubeconfig's user has changed")
        config = {"client-secret": ""} | {key: value for key, value in saved.items() if value}
        if "refresh-token" in config:
            # Given no authority, the library would believe anyone about where to send the token.
            system = ssl.get_default_verify_paths()
            authority = config.get(_AUTHORITY) or system.cafile or system.openssl_cafile
            config[_AUTHORITY] = str(context.user_file.parent / authority)
            _refresh_if_expired(loader, config, seconds)
        if not config.get("id-token"):
            raise _failure("there is no token")
        tokens: Json = {key: config[key] for key in ("id-token", "refresh-token") if key in config}
        if not tokens.items() <= saved.items():
            saved |= tokens
            # A kubeconfig that is mounted from a Secret cannot be written.
            with contextlib.suppress(OSError):
                _save(path, document)
        return str(tokens["id-token"])


def _refresh_if_expired(loader: KubeConfigLoader, config: Json, seconds: float) -> None:
    provider = ConfigNode("", {"config": config})
    problems = []

    def refresh() -> None:
        try:
            if "id-token" not in config or not loader._load_oid_token(provider):
                loader._refresh_oidc(provider)
        except Exception as error:
            # Its text may quote the provider's answer.
            problems.append(type(error).__name__)

    # The library sets no time limit on its calls.
    thread = threading.Thread(target=refresh, daemon=True)
    thread.start()
    thread.join(seconds)
    if thread.is_alive() or problems:
        raise _failure(problems[0] if problems else f"no answer within {seconds:.3g} s")


def _provider_config(document: Json, user_name: str) -> Json:
    named = (each for each in dig(document, "users") or () if dig(each, "name") == user_name)
    return dig(next(named, None), "user", "auth-provider", "config") or {}


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Where the file system allows. Not the file itself, since saving replaces it."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            # Closing is not enough if the process has forked meanwhile.
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
        yield


def _failure(cause: str) -> ClusterUnavailableError:
    return ClusterUnavailableError(f"cannot refresh the OIDC token ({cause}); log in again")


def _save(path: Path, document: Json) -> None:
    """All at once, where the library would empty the file first."""
    if not os.access(path, os.W_OK):
        return
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft, old = Path(folder, path.name), path.stat()
        draft.write_text(yaml.safe_dump(document, sort_keys=False))
        os.chown(draft, old.st_uid, old.st_gid)
        draft.chmod(old.st_mode)
        draft.replace(path)
