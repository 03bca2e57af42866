"""The errors that backscan raises on purpose. Their text is safe to show and to store."""

import traceback
from pathlib import Path


class BackscanError(Exception):
    """The root of every expected error."""


class InputError(BackscanError):
    """Something that the user gave is wrong: says where, what, and what to do."""

    def __init__(
        self, problem: str, *, file: str = "", line: int = 0, field: str = "", remedy: str = ""
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.file = file
        self.line = line
        self.subject = ""
        self.field = field
        self.remedy = remedy

    @property
    def advice(self) -> str:
        return f"{self.problem}; {self.remedy}" if self.remedy else self.problem

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (place, self.subject, self.field, self.advice) if part)


class PolicyError(InputError):
    """A policy, exception or health check has bad structure or syntax."""


class ExpressionSyntaxError(BackscanError):
    """An expression does not parse, or is past a size limit."""


class EvaluationError(BackscanError):
    """A rule could not be decided for one object. It costs one `error` result, never the run."""


class UnsupportedError(EvaluationError):
    """A rule needs what backscan cannot or may not read. No default and no loop absorbs this."""


class MissingObjectError(EvaluationError):
    """A rule reads an object that does not exist."""


class ClusterError(BackscanError):
    """A cluster did not give what was asked of it."""


class ClusterUnavailableError(ClusterError):
    """No usable answer, even after retries. Asking again later may work."""


class ListingExpiredError(ClusterUnavailableError):
    """The snapshot behind a paged listing is gone, so the listing must start again."""


class UnknownOutcomeError(ClusterUnavailableError):
    """A write may or may not have landed. Read the object before writing again."""


class ForbiddenError(ClusterError):
    """The account lacks a permission. The text names the verb and the resource."""


class NotFoundError(ClusterError):
    """Nothing is at that address."""


class ConflictError(ClusterError):
    """The object has changed since the version that a write was based on."""


class RefusedError(ClusterError):
    """The server understood the request and rejected it. Repeating it will not help."""


_FRAMES = 4
UNEXPECTED_FAILURE = "backscan could not evaluate this object"


def safe_description(error: BaseException) -> str:
    """An unexpected error's own text can quote an object, so only its type and place are given."""
    if isinstance(error, BackscanError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "the command was interrupted"
    if isinstance(error, MemoryError):
        return "backscan ran out of memory"
    frames = traceback.extract_tb(error.__traceback__)[-_FRAMES:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"internal error ({type(error).__name__} at {places}); please report it"


def unexpected_failure(error: Exception) -> str:
    """A result's message. Only the type is named: the error's text can quote the object."""
    return f"{UNEXPECTED_FAILURE} ({type(error).__name__})"
