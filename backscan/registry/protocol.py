"""What evaluation may ask of registries."""

from collections.abc import Collection
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from backscan.errors import UnsupportedError
from backscan.objects import Json
from backscan.registry.logins import Login
from backscan.registry.options import RegistryOptions
from backscan.registry.verifiers import Verifier


class RegistryError(UnsupportedError):
    """A registry gave no usable answer, which says nothing about the image."""


class DeniedError(RegistryError):
    """The registry accepted none of the credentials."""


class MissingImageError(RegistryError):
    """The registry says that it has no such image."""


class AnswerPending(BaseException):
    """Judge the object again once `answer` is done. No rule's handler may catch this."""

    def __init__(self, answer: Future[Any]) -> None:
        self.answer = answer


class Repository(NamedTuple):
    host: str
    path: str
    # To be tried in this order, before the deployment's own.
    logins: tuple[Login, ...] = ()

    def __str__(self) -> str:
        return f"{self.host}/{self.path}"


class Location(NamedTuple):
    repository: Repository
    # A tag or a digest.
    identifier: str
    # The digest in a Pod's status.
    running: str = ""


class Attestation(NamedTuple):
    type: str
    # A signed artifact that refers to the image, and not an in-toto statement.
    is_referrer: bool = False


class Question(NamedTuple):
    """Has the verifier signed the image or, if one is given, that attestation of it?"""

    verifier: Verifier
    # Where the signatures are kept.
    source: Repository
    tag_prefix: str = ""
    attestation: Attestation | None = None
    # Otherwise the search for signatures ends at the first good one.
    wants_every_signer: bool = False
    uses_cache: bool = True


class Verification(NamedTuple):
    # Equal for the same key, or the same keyless identity. Empty if nothing was verified.
    signers: list[str]
    # Those of the verified attestations. They are shared: never modify them.
    payloads: list[Any]
    problem: str = ""
    # Says so if what runs is not what the reference means now.
    drift: str = ""


class VerificationCache(Protocol):
    """Keeps successful verifications between runs. `get` and `put` are called by many threads."""

    def get(self, key: str, seconds: int) -> bytes | None:
        """What was put at most that long ago."""

    def put(self, key: str, value: bytes) -> None: ...

    def flush(self) -> None:
        """Called by the thread that evaluates."""


class Registries(Protocol):
    """One run's view of the registries. Each question is asked once, even if it fails."""

    options: RegistryOptions

    def metadata(self, location: Location) -> Json:
        """`digest`, `manifest`, `config` and `index`. Raises RegistryError."""

    def verify(self, location: Location, question: Question) -> Verification:
        """Raises UnsupportedError where it cannot tell."""

    def in_background(self) -> AbstractContextManager[None]:
        """Inside the block a new question raises AnswerPending, so that many are asked at once."""

    def wait(self, answers: Collection[Future[Any]]) -> None:
        """Returns once all are done, or soon if some are."""
