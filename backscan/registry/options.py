"""What a deployment says about registries. No policy can change it."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct, ValidationError, convert

from backscan.errors import InputError

CACHE_SECONDS = 6 * 3600


class RegistryHost(Struct, frozen=True, forbid_unknown_fields=True):
    """A host that may have a private address. Without a port it stands for every port."""

    host: Annotated[str, Meta(pattern=r"^[A-Za-z0-9*?.:\[\]_-]+$")]
    # Plain HTTP.
    insecure: bool = False
    # PEM certificates to trust for this host, in place of the system's.
    ca_file: str = ""


def read_hosts(entries: Iterable[Any]) -> tuple[RegistryHost, ...]:
    try:
        return convert(list(entries), tuple[RegistryHost, ...])
    except ValidationError as error:
        raise InputError(str(error), field="registries") from None


class RegistryOptions(NamedTuple):
    hosts: tuple[RegistryHost, ...] = ()
    # The path of a Sigstore trusted_root.json. Empty for the public one.
    trusted_root: str = ""
    cache_seconds: int = CACHE_SECONDS
    # Where a cluster-wide policy's Secrets are, if it names no namespace.
    kyverno_namespace: str = "kyverno"
