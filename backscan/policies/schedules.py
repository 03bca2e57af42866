"""Cron schedules, read as a CronJob's are, and always in UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError

from backscan.errors import InputError
from backscan.fields import Field
from backscan.objects import Json
from backscan.policies.roles import cleans_up

SCHEDULE_ANNOTATION = "backscan/schedule"

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_REMEDY = (
    'write minute, hour, day of month, month and day of week, such as "0 * * * *", '
    f"or one of {', '.join(_NAMED)}"
)
# The search for a slot covers 50 years, and the calendar repeats in 28.
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Schedule:
    """`parse` makes one. Its methods take times that have a zone, and give UTC."""

    expression: str

    @classmethod
    def parse(cls, text: str) -> "Schedule":
        """Raises InputError."""
        fields = _NAMED.get(text.strip().lower(), text).replace("?", "*").split()
        if len(fields) != 5:
            raise _refusal(text, "it needs five fields")
        minute, hour, day, month, weekday = fields
        # A step from one weekday ends on Saturday, where cronsim would go on to Sunday.
        weekday = re.sub(r"(^|,)([0-6]|[a-zA-Z]{3})/", r"\1\2-6/", weekday)
        schedule = cls(f"{minute} {hour} {_days(day, '1-31')} {month} {_days(weekday, '0-6')}")
        try:
            schedule.following(_ANY_TIME)
        except CronSimError as error:
            raise _refusal(text, str(error).lower()) from None
        except ValueError:
            raise _refusal(text, "a field cannot be read") from None
        return schedule

    def latest(self, at: datetime) -> datetime:
        """The last slot at or before that time."""
        just_after = at.astimezone(UTC).replace(microsecond=0) + timedelta(seconds=1)
        return next(CronSim(self.expression, just_after, reverse=True))

    def following(self, after: datetime) -> datetime:
        """The first slot later than that time."""
        return next(CronSim(self.expression, after.astimezone(UTC)))


def schedule_of(policy: Json) -> Schedule | None:
    """The policy's own schedule, if it has one. Raises PolicyError."""
    written = Field(policy)["metadata"]["annotations"][SCHEDULE_ANNOTATION]
    if cleans_up(str(policy.get("kind"))):
        written = Field(policy)["spec"]["schedule"].required()
    if not written.present:
        return None
    text = written.text()
    try:
        return Schedule.parse(text)
    except InputError as error:
        raise written.error(error.problem, error.remedy) from None


def _days(field: str, whole_range: str) -> str:
    """When both day fields are restricted, either may match. For a CronJob `*/2` is a
    restriction; for cronsim, nothing that starts with a star is."""
    parts = field.split(",")
    if "*" in parts or "*/1" in parts:
        return f"*,{field}" if field != "*" else field
    return field.replace("*", whole_range)


def _refusal(text: str, reason: str) -> InputError:
    return InputError(f"{text!r} is not a schedule: {reason}", remedy=_REMEDY)
