"""What a rule may ask about an image, with the credentials of its policy and its object."""

import base64
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from backscan.errors import EvaluationError, UnsupportedError
from backscan.fields import Field
from backscan.lookups.lookups import Lookups
from backscan.objects import Json, dig
from backscan.registry.logins import DOCKER_HUB, Login, canonical_host, logins_in
from backscan.registry.protocol import DeniedError, Location, Repository
from backscan.values.images import Image, parse_image

_PROVIDERS = ("default", "google", "azure", "amazon", "github")


class Credentials(NamedTuple):
    """A policy's own. Its `allowInsecureRegistry` is not among them: that is the deployment's."""

    # Each is `name` or `namespace/name`.
    secrets: tuple[str, ...] = ()
    cloud_providers: tuple[str, ...] = ()


def read_credentials(field: Field) -> Credentials:
    providers = [each.choice(*_PROVIDERS) for each in field["providers"].elements()]
    clouds = tuple(each for each in providers if each != "default")
    return Credentials(tuple(field["secrets"].texts()), clouds)


def image_named(text: str) -> Image:
    if image := parse_image(text):
        return image
    raise UnsupportedError(f"invalid image '{text}'")


def address_of(image: Image) -> tuple[str, str]:
    """The host and the path at which a registry knows it."""
    host = canonical_host(image.registry)
    is_official = host == DOCKER_HUB and "/" not in image.path
    return host, f"library/{image.path}" if is_official else image.path


class ImageLookups:
    """For one object. `pod_spec` is its own or its template's, if it has one."""

    def __init__(
        self,
        lookups: Lookups,
        credentials: Credentials,
        *,
        policy_namespace: str,
        namespace: str,
        pod_spec: Any,
    ) -> None:
        self.lookups = lookups
        self._credentials, self._policy_namespace = credentials, policy_namespace
        self._namespace, self._pod_spec = namespace, pod_spec
        self._unread: dict[str, None] = {}

    def describe(self, text: str) -> Json:
        """As `imageRegistry` gives it."""
        image = image_named(text)
        location = self.location(image)
        with self.explaining_denial():
            found = self.lookups.registries().metadata(location)
        return {
            "image": text,
            "resolvedImage": f"{location.repository}@{found['digest']}",
            "registry": location.repository.host,
            "repository": location.repository.path,
            "identifier": "@".join(filter(None, (image.tag, image.digest))),
            "manifest": found["manifest"],
            "configData": found["config"],
            "manifestList": found["index"],
        }

    def location(self, image: Image, running: str = "") -> Location:
        return Location(self.repository(image), image.digest or image.tag, running)

    def repository(self, image: Image, pull_secrets: Sequence[str] = ()) -> Repository:
        """`pull_secrets` are further ones in the object's namespace."""
        listed = dig(self._pod_spec, "imagePullSecrets")
        names = [dig(each, "name") for each in listed] if isinstance(listed, list) else []
        secrets = [
            *map(self._place_of, self._credentials.secrets),
            *((self._namespace, str(name)) for name in (*pull_secrets, *names) if name),
        ]
        host, path = address_of(image)
        logins = [login for each in secrets for login in self._logins(*each, host, path)]
        return Repository(host, path, tuple(dict.fromkeys(logins)))

    def public_key(self, reference: str) -> str:
        namespace, name = self._place_of(reference)
        if key := _value(self._secret(namespace, name), "cosign.pub"):
            return key
        raise UnsupportedError(f"Secret {namespace}/{name} has no cosign.pub")

    @contextmanager
    def explaining_denial(self) -> Iterator[None]:
        """Credentials that cannot be had matter only once a registry wants some."""
        try:
            yield
        except DeniedError as error:
            reasons = [str(error), *self._unread]
            if clouds := ", ".join(self._credentials.cloud_providers):
                remedy = "name a credential helper in Docker's config"
                reasons.append(f"the credential providers {clouds} are not supported: {remedy}")
            raise DeniedError("; ".join(reasons)) from None

    def _place_of(self, reference: str) -> tuple[str, str]:
        namespace, _, name = reference.rpartition("/")
        home = self._policy_namespace or self.lookups.registries().options.kyverno_namespace
        return namespace or home, name

    def _secret(self, namespace: str, name: str) -> Json:
        found = self.lookups.registry_secret(
            namespace, name, policy_namespace=self._policy_namespace
        )
        if found is None:
            raise UnsupportedError(f"Secret {namespace}/{name} was not found")
        return found

    def _logins(self, namespace: str, name: str, host: str, path: str) -> tuple[Login, ...]:
        try:
            secret = self._secret(namespace, name)
        except EvaluationError as error:
            self._unread[str(error)] = None
            return ()
        config = _value(secret, ".dockerconfigjson") or _value(secret, ".dockercfg")
        return _logins_in(config, host, path)


@lru_cache(maxsize=64)
def _logins_in(config: str, host: str, path: str) -> tuple[Login, ...]:
    try:
        parsed = msgspec.json.decode(config)
    except (ValueError, RecursionError):
        return ()
    return tuple(logins_in(dig(parsed, "auths") or parsed, host, path))


def _value(secret: Json, key: str) -> str:
    if isinstance(plain := dig(secret, "stringData", key), str):
        return plain
    with suppress(ValueError, TypeError):
        return base64.b64decode(dig(secret, "data", key)).decode("utf-8-sig")
    return ""
