"""What an image's reference means: its manifest and config, and which digest is to be verified."""

from typing import Any, NamedTuple

from backscan.errors import InputError
from backscan.files.json_text import decoded
from backscan.objects import Json
from backscan.registry.live.client import Client
from backscan.registry.protocol import Location, MissingImageError, RegistryError, Repository

_PLATFORM = {"os": "linux", "architecture": "amd64"}


class Resolved(NamedTuple):
    # A signature of any of them covers the image.
    digests: tuple[str, ...]
    drift: str = ""


def resolve(client: Client, location: Location) -> Resolved:
    """It always asks the registry, so nothing is taken from a cache without access to the image."""
    repository, identifier, running = location
    try:
        named = client.resolve(repository, identifier)
    except MissingImageError:
        if running in ("", identifier):
            raise
        named = ""
    if running in ("", named):
        return Resolved((named,))
    if named:
        # Some runtimes report the digest of their platform's image, where the index was signed.
        listed = client.manifest(repository, named).manifest.manifests or ()
        if any(each.digest == running for each in listed):
            return Resolved((named, running))
    client.resolve(repository, running)
    if ":" in identifier:
        return Resolved((running,), f"it runs {running}, not the digest in its spec")
    meaning = f"now means {named}" if named else "is gone"
    return Resolved((running,), f"it runs {running}, but the tag {identifier} {meaning}")


def metadata(client: Client, location: Location) -> Json:
    """For an index the digest is the index's, and the rest is of linux/amd64 or its only image."""
    repository = location.repository
    top = image = client.manifest(repository, client.resolve(repository, location.identifier))
    if (listed := top.manifest.manifests) is not None:
        # BuildKit lists its attestations as images for an unknown system.
        listed = [each for each in listed if (each.platform or {}).get("os") != "unknown"]
        fitting = [each for each in listed if _PLATFORM.items() <= (each.platform or {}).items()]
        if not fitting and len(listed) != 1:
            raise RegistryError(f"{repository}@{top.digest} has no image for linux/amd64")
        image = client.manifest(repository, (fitting or listed)[0].digest)
    if image.manifest.config is None:
        raise RegistryError(f"{repository}@{image.digest} has no config")
    return {
        "digest": top.digest,
        "manifest": _json(image.text, repository),
        "config": _json(client.blob(repository, image.manifest.config.digest), repository),
        "index": None if top is image else _json(top.text, repository),
    }


def _json(text: bytes, repository: Repository) -> Any:
    try:
        return decoded(text)
    except InputError:
        raise RegistryError(f"{repository} sent a manifest or config that is not JSON") from None
