"""Kyverno's functions that ask image registries."""

from typing import TYPE_CHECKING, Any

from backscan.errors import UnsupportedError
from backscan.languages.cel.functions import Library
from backscan.languages.cel.values import Opaque
from backscan.objects import Json

if TYPE_CHECKING:
    from backscan.lookups.images import ImageLookups

library = Library()

# The binding that each of these functions takes as a first argument. No expression can spell it.
READER = "image registries"
_ELSEWHERE = "only an ImageValidatingPolicy can verify images"


class ImageReader(Opaque):
    type_name = "imagedata.Context"

    def __init__(self, images: "ImageLookups") -> None:
        self.images = images

    def count_verified(self, image: str, attestors: list[Any], attestation: Any = None) -> int:
        raise UnsupportedError(_ELSEWHERE)

    def payload(self, image: str, attestation: Any) -> Any:
        raise UnsupportedError(_ELSEWHERE)


@library.function("image.GetMetadata", object, str)
@library.function("image.getMetadata", object, str)
@library.function("getImageData", object, str)
def _metadata(reader: ImageReader, image: str) -> Json:
    found = reader.images.describe(image)
    tag = found["identifier"].partition("@")[0]
    found |= {
        "tag": "" if ":" in tag else tag,
        "digest": found["resolvedImage"].rpartition("@")[2],
        "config": found.pop("configData"),
        "imageIndex": found.pop("manifestList"),
    }
    return {name: value for name, value in found.items() if value}


@library.function("verifyImageSignatures", object, str, list)
def _signatures(reader: ImageReader, image: str, attestors: list[Any]) -> int:
    return reader.count_verified(image, attestors)


@library.function("verifyAttestationSignatures", object, str, object, list, cost=None)
def _attestations(reader: ImageReader, image: str, attestation: Any, attestors: list[Any]) -> int:
    if attestation is None:
        raise UnsupportedError("null is not one of the policy's attestations")
    return reader.count_verified(image, attestors, attestation)


@library.function("extractPayload", object, str, object, cost=None)
def _payload(reader: ImageReader, image: str, attestation: Any) -> Any:
    return reader.payload(image, attestation)


FUNCTIONS = frozenset(signature.name for signature in library.overloads)
