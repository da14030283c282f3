from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug.errors import InputError
from carbonplug.formats.cells import Cells
from carbonplug.formats.times import parse_times
from carbonplug.formats.zones import find_zone

BERLIN = ZoneInfo("Europe/Berlin")


def parse(*texts, zone=UTC, **options):
    return parse_times(Cells("time", texts, lambda row: f"t.csv:{row + 1}"), zone, **options)


def utc(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15 14:30",
        "2024-03-15T14:30:00.000Z",
        "2024-03-15T16:30+02:00",
        "2024-03-15 09:00:00 -0530",
        "2024/3/15 14:30 UTC",
        "20240315T143000Z",
        "202403151430",
        "15.03.2024 14:30",
        "15/03/24 14:30",
        "3/15/2024 2:30 PM",
        "15-Mar-2024 14:30",
        "March 15, 2024 2:30 pm",
        "Fri, 15 Mar 2024 14:30:00 GMT",
        "1710513000",
        "1710513000000",
    ],
)
def test_spellings_of_one_moment(text):
    seconds, dated = parse(text)
    assert (seconds.tolist(), dated) == ([utc(2024, 3, 15, 14, 30)], True)


def test_small_numbers_are_simulated_seconds():
    seconds, dated = parse("0", "1.5", "31536000")
    assert (seconds.tolist(), dated) == ([0, 1.5, 31536000], False)


def test_one_row_settles_the_order_of_day_and_month_for_all():
    assert parse("01/02/2024", "13/02/2024")[0][0] == utc(2024, 2, 1)
    assert parse("01/02/2024", "01/13/2024")[0][0] == utc(2024, 1, 2)


def test_midnight_in_its_odd_spellings():
    assert set(parse("2024-01-01 24:00", "2024-01-02 12:00 AM", "2024-01-02")[0]) == {utc(2024, 1, 2)}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/01/2024", "01/02/2024"], 't.csv:2: time is "01/02/2024", and nothing shows whether the day'),
        (["13/01/2024", "01/13/2024"], 't.csv:2: time is "01/13/2024", which is not in the calendar'),
        (["2023-02-29"], "not in the calendar"),
        (["2024-01-01 25:00"], "not in the calendar"),
        (["2024-01-01", "soon"], 't.csv:2: time is "soon", which is not a date'),
        (["45292", "45292.5"], "spreadsheet's day number"),
        (["1710513000", "1710513000000"], "one unit"),
    ],
)
def test_refusals(texts, message):
    with pytest.raises(InputError) as error:
        parse(*texts)
    assert message in str(error.value)


@pytest.mark.parametrize("order", [1, -1])
def test_a_series_passes_through_the_repeated_hour_twice(order):
    texts = [f"2024-10-27 0{hour}:00" for hour in (1, 2, 2, 3)][::order]
    assert np.diff(parse(*texts, zone=BERLIN, series=True)[0]).tolist() == [3600 * order] * 3


def test_events_in_the_repeated_hour_fall_in_its_first_pass():
    assert set(parse("2024-10-27 02:30", "2024-10-27 02:30", zone=BERLIN)[0]) == {utc(2024, 10, 27, 0, 30)}


def test_a_series_has_no_reading_in_the_skipped_hour():
    seconds, _ = parse(*(f"2024-03-31 0{hour}:00" for hour in (1, 2, 3)), zone=BERLIN, series=True)
    np.testing.assert_equal(seconds, [utc(2024, 3, 31, 0), np.nan, utc(2024, 3, 31, 1)])


def test_blank_times_are_nan_on_request():
    np.testing.assert_equal(parse("", "2024-01-01", blanks=True)[0], [np.nan, utc(2024, 1, 1)])


def test_zone_names():
    assert find_zone("europe/berlin") is BERLIN
    assert find_zone("-05:30").utcoffset(None).total_seconds() == -5.5 * 3600
    with pytest.raises(InputError, match='"Mars/Olympus" is not a time zone'):
        find_zone("Mars/Olympus")


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=10),
    st.sampled_from(["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe"]).map(ZoneInfo),
)
def test_local_times_agree_with_the_standard_library(moments, zone):
    expected = [moment.replace(tzinfo=zone, fold=0).timestamp() for moment in moments]
    assert parse(*map(str, moments), zone=zone)[0] == pytest.approx(expected, rel=0, abs=1e-5)
