"""Finds the real servers and command lines that the tests run, installing them once."""

import asyncio
import fcntl
import hashlib
import os
import platform
import sys
from pathlib import Path

import platformdirs

OVERRIDE = "BACKSCAN_TEST_BINARIES"
PACKAGES = (
    "docker-compose=5.5.1",
    "etcd=3.4.16",
    "kubernetes-client=1.34.3",
    "kubernetes-helm=4.2.0",
    "kubernetes-server=1.34.3",
    "kyverno-cli=1.17.1",
    "postgresql=18.6",
    "prometheus=2.34.0",
    "redis-server=8.8.0",
)
PROGRAMS = (
    "docker-compose",
    "etcd",
    "helm",
    "initdb",
    "kube-apiserver",
    "kube-controller-manager",
    "kubectl",
    "kyverno",
    "postgres",
    "prometheus",
    "redis-server",
)
# Installed apart, so that a change to one list does not install the other again.
IMAGE_PACKAGES = ("cosign=3.0.4", "crane=0.21.6", "openssl=3")
IMAGE_PROGRAMS = ("cosign", "crane", "openssl")

# PostgreSQL refuses to run as root, and the user that runs it instead cannot enter root's home.
_cache_path = platformdirs.site_cache_path if os.geteuid() == 0 else platformdirs.user_cache_path
CACHE = _cache_path("backscan-tests")


class NoBuildsError(Exception):
    """conda-forge does not have the programs for this platform."""


def find_binaries() -> Path:
    """The folder that holds every one of PROGRAMS."""
    return _find(PACKAGES, PROGRAMS, "test servers (1.4 GB)")


def find_image_tools() -> Path:
    """The folder that holds every one of IMAGE_PROGRAMS."""
    return _find(IMAGE_PACKAGES, IMAGE_PROGRAMS, "cosign and crane")


def _find(packages: tuple[str, ...], programs: tuple[str, ...], what: str) -> Path:
    named = os.environ.get(OVERRIDE)
    folder = Path(named).resolve() if named else _installed(packages, programs, what)
    if missing := [name for name in programs if not (folder / name).exists()]:
        raise FileNotFoundError(f"{folder} lacks {', '.join(missing)}")
    return folder


def _installed(packages: tuple[str, ...], programs: tuple[str, ...], what: str) -> Path:
    prefix = CACHE / hashlib.sha256(" ".join(packages).encode()).hexdigest()[:12]
    marker = prefix / ".complete"
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not marker.exists():
            print(f"Installing {what} into {prefix}", file=sys.stderr)
            asyncio.run(_install(prefix, packages, programs))
            marker.touch()
    return prefix / "bin"


async def _install(prefix: Path, packages: tuple[str, ...], programs: tuple[str, ...]) -> None:
    from rattler import VirtualPackage, install, solve
    from rattler.exceptions import SolverError

    try:
        records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    except SolverError as error:
        raise NoBuildsError(
            f"conda-forge has no test servers for {sys.platform} on {platform.machine()} "
            f"({error}); set {OVERRIDE} to a folder with {', '.join(programs)}"
        ) from error
    await install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    find_image_tools()
    print(find_binaries())
