import pytest
from hypothesis import given, strategies as st

from backscan.values.quantities import Notation, Quantity, decimal_places, parse_quantity


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("0.25", "250m"),
        ("1000m", "1"),
        ("1500", "1500"),
        ("2000", "2k"),
        ("1.5Gi", "1536Mi"),
        ("1024Mi", "1Gi"),
        ("0.5Ki", "512"),
        ("+12e6", "12e6"),
        ("-0", "0"),
        (".5", "500m"),
        pytest.param("0.1n", "1n", id="finer-than-a-billionth-rounds-up"),
        pytest.param("1E", "1E", id="capital-e-alone-is-exa"),
    ],
)
def test_a_quantity_prints_in_canonical_form(text, canonical):
    assert str(parse_quantity(text)) == canonical


@pytest.mark.parametrize("text", ["", "1K", "1gi", "1 Gi", "1GiB", "1h", "1e999999999", "1\n"])
def test_other_text_is_no_quantity(text):
    assert parse_quantity(text) is None


def test_notation_plays_no_part_in_comparison():
    assert parse_quantity("1Ki") == parse_quantity("1.024k")
    assert parse_quantity("1G") < parse_quantity("1Gi")


def test_a_sum_takes_the_notation_of_its_first_term_that_is_not_zero():
    assert str(parse_quantity("1Ki") + parse_quantity("1024")) == "2Ki"
    assert str(parse_quantity("0") - parse_quantity("1Gi")) == "-1Gi"


def test_a_quantity_beyond_floats_is_infinite():
    assert float(parse_quantity("-1e999")) == float("-inf")


@pytest.mark.parametrize(
    ("text", "places"), [("250m", 3), ("2k", -3), ("1.25", 2), ("1Gi", 0), ("1.5Gi", 9)]
)
def test_precision_follows_how_the_quantity_was_written(text, places):
    assert decimal_places(text) == places


@given(st.integers(-(10**27), 10**27), st.sampled_from(Notation))
def test_printing_loses_nothing(nanos, notation):
    assert parse_quantity(str(Quantity(nanos, notation))).nanos == nanos


@given(st.text("0123456789.+-eEKMGimn", max_size=8))
def test_what_parses_prints_as_the_same_amount(text):
    quantity = parse_quantity(text)
    assert quantity is None or parse_quantity(str(quantity)) == quantity
