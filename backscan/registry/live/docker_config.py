"""The deployment's own credentials: Docker's config file, and the helpers that it names."""

import os
import subprocess
from pathlib import Path
from typing import Any

import msgspec

from backscan.objects import dig
from backscan.registry.live.once import Once
from backscan.registry.logins import DOCKER_HUB, Login, is_for, logins_in
from backscan.registry.protocol import RegistryError

_HELPER_SECONDS = 20


class DockerConfig:
    def __init__(self) -> None:
        self._once = Once()

    def logins(self, host: str, path: str) -> list[Login]:
        config = self._once.call("", _read)
        helpers = dig(config, "credHelpers")
        named = helpers.items() if isinstance(helpers, dict) else ()
        own = (name for address, name in named if is_for(address, host, path))
        helper = next(own, dig(config, "credsStore"))
        helped = self._once.call((helper, host), lambda: _ask(helper, host)) if helper else []
        return [*helped, *logins_in(dig(config, "auths"), host, path)]


def _read() -> Any:
    folder = os.environ.get("DOCKER_CONFIG") or "~/.docker"
    try:
        return msgspec.json.decode(Path(folder, "config.json").expanduser().read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RuntimeError):
        raise RegistryError("Docker's config.json cannot be read as JSON") from None


def _ask(helper: str, host: str) -> list[Login]:
    """What a helper prints is never quoted."""
    program = f"docker-credential-{helper}"
    address = f"https://{host}/v1/" if host == DOCKER_HUB else host
    try:
        done = subprocess.run(
            [program, "get"], input=address.encode(), capture_output=True, timeout=_HELPER_SECONDS
        )
        if done.returncode and b"credentials not found" in done.stdout + done.stderr:
            return []
        done.check_returncode()
        answer = msgspec.json.decode(done.stdout)
        username, secret = str(answer["Username"]), str(answer["Secret"])
    except (OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError):
        raise RegistryError(f"the credential helper {program} is missing, or failed") from None
    return [Login(identity_token=secret) if username == "<token>" else Login(username, secret)]
