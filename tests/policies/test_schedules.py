from datetime import UTC, datetime

import pytest
from hypothesis import given, settings, strategies as st

from backscan.errors import InputError, PolicyError
from backscan.policies.schedules import Schedule, schedule_of

at = datetime.fromisoformat


@pytest.mark.parametrize(
    ("text", "now", "latest", "following"),
    [
        ("0 * * * *", "2030-03-05T10:20Z", "2030-03-05T10:00Z", "2030-03-05T11:00Z"),
        ("0 * * * *", "2030-03-05T10:00Z", "2030-03-05T10:00Z", "2030-03-05T11:00Z"),
        ("0 * * * *", "2030-03-05T10:59:59.9Z", "2030-03-05T10:00Z", "2030-03-05T11:00Z"),
        ("*/15 9-17 * * mon-fri", "2030-03-03T12:00Z", "2030-03-01T17:45Z", "2030-03-04T09:00Z"),
        ("@daily", "2030-03-05T01:00+02:00", "2030-03-04T00:00Z", "2030-03-05T00:00Z"),
        ("@weekly", "2030-03-05T10:00Z", "2030-03-03T00:00Z", "2030-03-10T00:00Z"),
        ("0 0 29 2 *", "2030-03-05T10:00Z", "2028-02-29T00:00Z", "2032-02-29T00:00Z"),
    ],
)
def test_slots_around_a_time(text, now, latest, following):
    schedule = Schedule.parse(text)
    assert (schedule.latest(at(now)), schedule.following(at(now))) == (at(latest), at(following))


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("0 0 */2 * 1", [1, 3, 4, 5, 7, 9]),
        ("0 0 2 * */3", [2, 3, 6, 9, 10, 13]),
        ("0 0 */1 * 1", [4, 11, 18, 25]),
        ("0 0 2,* * MON", [4, 11, 18, 25]),
        ("0 0 ? * 1", [4, 11, 18, 25]),
        ("0 0 */10 * ?", [1, 11, 21, 31]),
        ("0 0 1-31 * 1", [1, 2, 3, 4]),
        ("0 0 * * 1/2", [1, 4, 6, 8, 11]),
        ("0 0 * * wed/2", [1, 6, 8, 13]),
    ],
)
def test_days_are_chosen_as_for_a_cron_job(text, days):
    """March 2030 begins on a Friday."""
    schedule, slot = Schedule.parse(text), at("2030-02-28T12:00Z")
    assert [(slot := schedule.following(slot)).day for _ in days] == days


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "five fields"),
        ("@reboot", "five fields"),
        ("0 0 * * * *", "five fields"),
        ("60 * * * *", "bad minute"),
        ("0 0 30 2 *", "bad day-of-month"),
        ("0 0 * * *,8", "bad day-of-week"),
        ("TZ=UTC 0 0 * * *", "five fields"),
    ],
)
def test_a_bad_schedule_is_refused_with_the_reason(text, reason):
    with pytest.raises(InputError, match=reason):
        Schedule.parse(text)


@settings(max_examples=200)
@given(
    st.lists(
        st.sampled_from(["*", "*", "1", "*/5", "1-3", "2,4", "L", "1#2/2"]), min_size=5, max_size=5
    ),
    st.datetimes(at("2020-01-01"), at("2040-01-01"), timezones=st.just(UTC)),
)
def test_text_is_refused_or_has_neighbouring_slots_around_any_time(fields, now):
    try:
        schedule = Schedule.parse(" ".join(fields))
    except InputError:
        return
    assert schedule.latest(now) <= now < schedule.following(now)
    assert schedule.following(schedule.latest(now)) == schedule.following(now)


def test_a_policy_has_the_schedule_in_its_annotation():
    policy = {"metadata": {"annotations": {"backscan/schedule": "@hourly"}}}
    assert schedule_of(policy) == Schedule.parse("0 * * * *")
    assert schedule_of({"metadata": {}}) is None


@pytest.mark.parametrize("value", ["often", 5])
def test_a_bad_annotation_is_named(value):
    with pytest.raises(PolicyError, match=r"metadata\.annotations\.backscan/schedule"):
        schedule_of({"metadata": {"annotations": {"backscan/schedule": value}}})
