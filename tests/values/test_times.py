from datetime import UTC, timedelta, timezone

import pytest
from hypothesis import given, strategies as st

from backscan.values.durations import SECOND
from backscan.values.times import RFC3339, parse_time


@pytest.mark.parametrize(
    ("layout", "text", "expected"),
    [
        ("2006-01-02", "2024-02-29", "2024-02-29T00:00:00Z"),
        ("Mon Jan _2 15:04:05 2006", "tue FEB  2 3:04:05.25 2021", "2021-02-02T03:04:05Z"),
        ("January 2, 2006 -0700", "March 5, 2020 -0530", "2020-03-05T00:00:00-05:30"),
        pytest.param(
            "02 Jan 06 MST", "02 Jan 69 EST", "1969-01-02T00:00:00Z", id="zone-name-is-utc"
        ),
        pytest.param("06", "68", "2068-01-01T00:00:00Z", id="short-year"),
        pytest.param("3:04PM", "12:30AM", "0000-01-01T00:30:00Z", id="no-date-is-year-zero"),
        pytest.param("2006-002", "2024-060", "2024-02-29T00:00:00Z", id="day-of-year"),
        ("20060102T150405.000Z0700", "20240102T030405.678Z", "2024-01-02T03:04:05Z"),
    ],
)
def test_a_layout_reads_a_time(layout, text, expected):
    assert str(parse_time(text, layout)) == expected


@pytest.mark.parametrize(
    ("layout", "text"),
    [
        ("2006-01-02", "2023-02-29"),
        ("2006-01-02", "2024-1-02"),
        ("2006-002", "2023-366"),
        ("3:04PM", "13:05PM"),
        ("05.000", "03.45"),
        (RFC3339, "2024-03-10"),
        (RFC3339, "2024-03-10T12:34:60Z"),
        (RFC3339, "2024-03-10t12:34:56z"),
        (RFC3339, "2024-03-10T12:34:56+25:00"),
    ],
)
def test_text_that_does_not_fit_is_no_time(layout, text):
    assert parse_time(text, layout) is None


def test_a_fraction_is_kept_to_the_nanosecond():
    assert parse_time("1970-01-01T00:00:01.0000000019Z").nanoseconds == SECOND + 1


@given(st.datetimes(), st.integers(-1439, 1439))
def test_rfc_3339_agrees_with_the_standard_library(moment, minutes):
    moment = moment.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=minutes)))
    instant = parse_time(moment.isoformat())
    assert instant.nanoseconds == int(moment.timestamp()) * SECOND
    assert str(instant) == moment.isoformat().replace("+00:00", "Z")


@given(st.datetimes(timezones=st.just(UTC)), st.permutations(range(6)))
def test_the_elements_of_a_layout_may_come_in_any_order(moment, order):
    elements = ["2006", "01", "02", "15", "04", "05"]
    values = [f"{moment.year:04}", *f"{moment:%m %d %H %M %S}".split()]
    layout, text = ("/".join(parts[i] for i in order) for parts in (elements, values))
    assert str(parse_time(text, layout)) == moment.isoformat()[:19] + "Z"
