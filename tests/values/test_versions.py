from itertools import pairwise

import pytest
from hypothesis import given, strategies as st

from backscan.values.versions import Version, parse_version, parse_version_range

NUMBERS = st.integers(0, 3)
VERSIONS = st.builds(
    Version,
    NUMBERS,
    NUMBERS,
    NUMBERS,
    st.lists(st.sampled_from(["rc", "2", "10"]), max_size=2).map(tuple),
)


def test_versions_order_by_precedence():
    rising = ["1.2.0-2", "1.2.0-10", "1.2.0-rc", "1.2.0-rc.1", "1.2.0", "1.9.0", "1.10.0"]
    assert all(low < high for low, high in pairwise(map(parse_version, rising)))


def test_build_metadata_is_kept_but_not_compared():
    assert parse_version("1.0.0+a") == parse_version("1.0.0+b")
    assert str(parse_version("1.0.0-rc.1+a")) == "1.0.0-rc.1+a"


@pytest.mark.parametrize("text", ["v1.2.3", "1.2", "01.2.3", "1.2.3-01", "1.2.3-", f"{2**64}.0.0"])
def test_other_text_is_no_version(text):
    assert parse_version(text) is None


@pytest.mark.parametrize(
    ("versions", "inside", "outside"),
    [
        (">=1.2.0 <2.0.0", "1.2.0", "2.0.0"),
        ("<1.0.0 || >= 3.0.0", "3.0.0", "2.0.0"),
        ("1.x", "1.9.9", "2.0.0"),
        (">1.2.x", "1.3.0", "1.2.9"),
        ("!1.2.3", "1.2.4", "1.2.3"),
    ],
)
def test_a_range_has_its_bounds(versions, inside, outside):
    includes = parse_version_range(versions)
    assert includes(parse_version(inside))
    assert not includes(parse_version(outside))


@pytest.mark.parametrize("text", ["", "^1.2.0", "~1.2.0", ">=1.2", "1.0.0 ||"])
def test_other_text_is_no_range(text):
    assert parse_version_range(text) is None


@given(VERSIONS, VERSIONS)
def test_exactly_one_of_below_equal_and_above_includes_a_version(version, bound):
    assert parse_version(str(version)) == version
    assert sum(parse_version_range(f"{sign}{bound}")(version) for sign in "<=>") == 1
