"""The `images` of a suite's Context, in place of registries."""

from collections.abc import Collection, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NoReturn

from backscan.errors import UnsupportedError
from backscan.fields import Field
from backscan.lookups.images import address_of
from backscan.objects import Json
from backscan.registry.options import RegistryOptions
from backscan.registry.protocol import Location, Question
from backscan.values.images import parse_image

_FIELDS = (
    *("image", "resolvedImage", "registry", "repository", "tag", "digest"),
    *("imageIndex", "manifest", "config"),
)


class DescribedImages:
    """An image's registry, repository and tag follow from its reference."""

    def __init__(self, images: Iterable[Field]) -> None:
        """Raises InputError."""
        self.options = RegistryOptions()
        self._metadata: dict[tuple[str, ...], Json] = {}
        for each in images:
            image = parse_image(each.only(*_FIELDS)["image"].required().text())
            if image is None:
                raise each["image"].error("is not an image reference")
            self._metadata[*address_of(image), image.digest or image.tag] = {
                "digest": each["digest"].text() or each["resolvedImage"].text().partition("@")[2],
                "manifest": each["manifest"].value,
                "config": each["config"].value,
                "index": each["imageIndex"].value,
            }

    def metadata(self, location: Location) -> Json:
        host, path, _ = location.repository
        if found := self._metadata.get((host, path, location.identifier)):
            return found
        problem = f"asking a registry is not supported in a suite; describe {host}/{path}"
        raise UnsupportedError(f"{problem} in its context's images")

    def verify(self, location: Location, question: Question) -> NoReturn:
        raise UnsupportedError("image verification is not supported in a suite")

    def in_background(self) -> AbstractContextManager[None]:
        return nullcontext()

    def wait(self, answers: Collection[Future[Any]]) -> None:
        """No answer is ever pending."""
