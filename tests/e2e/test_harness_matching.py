"""The harness's comparison, on which every type's verdict rests."""

import pytest

from testbed.harness.matching import mismatches


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ({"a": 1}, {"a": 1, "b": 2}),
        ({"a": None, "b": None}, {"a": []}),
        ([{"a": 1}, {"a": 1, "b": 2}], [{"a": 1, "b": 2}, {"a": 1}]),
    ],
)
def test_extra_keys_empty_values_and_order_are_no_mismatch(expected, actual):
    assert mismatches(expected, actual) == []


@pytest.mark.parametrize(
    ("expected", "actual"),
    [
        ({"a": {"b": 1}}, {}),
        ({"a": None}, {"a": "left over"}),
        ({"a": False}, {}),
        ({"a": [1]}, {"a": [1, 2]}),
        ({"a": [1, 1]}, {"a": [1, 2]}),
    ],
)
def test_a_missing_or_left_over_value_is_reported_by_path(expected, actual):
    [problem] = mismatches(expected, actual)
    assert problem.startswith("a")
