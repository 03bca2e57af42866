"""The parameters that each page takes. Their names are part of the addresses that people share."""

from collections.abc import Iterable
from http import HTTPStatus
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from starlette.exceptions import HTTPException

from backscan.health.status import HealthStatus
from backscan.results import FINDING_OUTCOMES, Outcome
from backscan.text import storable
from backscan_models.queries.severities import GRADES
from backscan_models.runs.records import LARGEST_ID
from backscan_models.tables import Action, ChangeStatus, RunStatus

_MOST_WORDS = 10

PageNumber = Annotated[int, Meta(ge=1, le=1_000_000)]
Days = Annotated[int, Meta(ge=1, le=3650)]
Id = Annotated[int, Meta(ge=1, le=LARGEST_ID)]


class Parameters(Struct, frozen=True):
    @classmethod
    def choices(cls) -> dict[str, Iterable[str]]:
        """The values that a field may have. Forms offer the same."""
        return {}


class FleetParameters(Parameters, frozen=True):
    days: Days = 30
    owner: str = ""


class FindingsParameters(Parameters, frozen=True):
    q: Annotated[str, Meta(max_length=500)] = ""
    cluster: str = ""
    namespace: str = ""
    kind: str = ""
    policy: str = ""
    owner: str = ""
    severity: str = ""
    result: str = ""
    state: str = "open"
    days: Days = 7
    dormant: bool = False
    page: PageNumber = 1

    def __post_init__(self) -> None:
        if len(self.q.split()) > _MOST_WORDS:
            raise ValueError(f"A search takes at most {_MOST_WORDS} words")

    @classmethod
    def choices(cls) -> dict[str, Iterable[str]]:
        results = [each for each in Outcome if each in FINDING_OUTCOMES]
        return {"severity": GRADES, "result": results, "state": ("open", "resolved", "waiting")}


class WorkloadParameters(Parameters, frozen=True):
    cluster: str
    kind: str
    name: str
    group: str = ""
    namespace: str = ""
    dormant: bool = False
    page: PageNumber = 1


class ObjectParameters(Parameters, frozen=True):
    cluster: str
    kind: str
    name: str
    group: str = ""
    namespace: str = ""
    page: PageNumber = 1


class PoliciesParameters(Parameters, frozen=True):
    cluster: str = ""
    owner: str = ""


class HealthParameters(Parameters, frozen=True):
    cluster: str = ""
    namespace: str = ""
    status: str = ""
    page: PageNumber = 1

    @classmethod
    def choices(cls) -> dict[str, Iterable[str]]:
        return {"status": HealthStatus}


class RunsParameters(Parameters, frozen=True):
    cluster: str = ""
    action: str = ""
    status: str = ""
    page: PageNumber = 1

    @classmethod
    def choices(cls) -> dict[str, Iterable[str]]:
        return {"action": Action, "status": RunStatus}


class RunParameters(Parameters, frozen=True):
    id: Id


class PlansParameters(Parameters, frozen=True):
    cluster: str = ""
    page: PageNumber = 1


class PlanParameters(Parameters, frozen=True):
    id: Id
    status: str = ""
    page: PageNumber = 1

    @classmethod
    def choices(cls) -> dict[str, Iterable[str]]:
        return {"status": ChangeStatus}


def parse(shape: type[Parameters], pairs: Iterable[tuple[str, str]]) -> Any:
    """An empty value, which a form sends for a field left blank, counts as not given."""
    given: dict[str, str] = {}
    choices = shape.choices()
    for name, pasted in pairs:
        # An object's name comes from a link, and can be odd in any way.
        value = pasted if name == "name" else pasted.strip()
        if name not in shape.__struct_fields__:
            known = ", ".join(shape.__struct_fields__)
            raise _bad(f"This page has no parameter {name!r}. It takes {known}")
        if name in given:
            raise _bad(f"The parameter {name} is given twice")
        if value != storable(value):
            raise _bad(f"The parameter {name} has a NUL character")
        if value and name in choices and value not in list(choices[name]):
            raise _bad(f"The parameter {name} must be one of {', '.join(choices[name])}")
        given[name] = value
    try:
        return msgspec.convert({k: v for k, v in given.items() if v}, shape, strict=False)
    except msgspec.ValidationError as error:
        raise _bad(_reworded(error)) from None


def _reworded(error: msgspec.ValidationError) -> str:
    problem, _, name = str(error).replace("`", "").partition(" - at $.")
    if name:
        return f"The parameter {name} is not valid: {problem.lower().removesuffix(', got str')}"
    return problem.replace("Object missing required field", "This page needs the parameter")


def _bad(advice: str) -> HTTPException:
    return HTTPException(HTTPStatus.BAD_REQUEST, f"{advice}.")
