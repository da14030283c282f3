import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from carbonplug.errors import InputError
from carbonplug.formats.grid.grids import check_coverage, load_grids
from carbonplug.model.intensity import Intensity
from carbonplug.model.platform import HostType, Platform
from carbonplug.model.units import DAY, HOUR
from carbonplug.model.workload import Workload

NEW_YEAR = datetime(2024, 1, 1, tzinfo=UTC)
STOCKHOLM = ZoneInfo("Europe/Stockholm")
MONDAY_1996 = datetime(1996, 9, 23, 14, 0, 31, tzinfo=STOCKHOLM)


def platform(east=None, west=None):
    return Platform(
        {
            HostType(speeds=(1.0,), zones=("world", "east"), intensity=east): ["e0", "e1"],
            HostType(speeds=(1.0,), zones=("world", "west"), intensity=west, origin="p.xml:7"): ["w0"],
        }
    )


def log(start, days):
    return [Workload([], [], start=start, logged_span_seconds=days * DAY)]


def hourly(days, without=()):
    """Each value is the number of hours since the new year."""
    hours = (hour for hour in range(int(days * 24)) if hour // 24 not in without)
    return {NEW_YEAR + timedelta(hours=hour): hour for hour in hours}


def values(grids, time=0.0):
    return [grids.of(host).at(np.array([time]))[0] for host in range(3)]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (None, [1, 1, 2]),
        ((), [1, 1, 2]),
        (0, [0, 0, 0]),
        (["50"], [50, 50, 50]),
        (["west=7"], [1, 1, 7]),
        (["e1=5", "east=6", "world=7", "8"], [6, 5, 7]),
        ({"east": {0: 9, 60: 1}, "w0": Intensity.constant(4)}, [9, 9, 4]),
        ({"2024-01-01": 3, "2024-01-02": 4}, [3, 3, 3]),
        (pd.Series([3, 4], pd.date_range("2024-01-01", periods=2, tz="Europe/Paris")), [3, 3, 3]),
    ],
)
def test_the_innermost_name_wins_and_the_platform_comes_last(spec, expected):
    assert values(load_grids(platform(1.0, 2.0), [], spec)) == expected


def test_equal_series_are_shared():
    assert len(load_grids(platform(5.0, 5.0), [], ["e1=5"]).series) == 1


def test_a_file_of_the_platform_is_read_only_if_a_host_needs_it(tmp_path):
    (tmp_path / "east.csv").write_text("0,11\n")
    grids = load_grids(platform(tmp_path / "east.csv", tmp_path / "absent.csv"), [], "west=3")
    assert values(grids) == [11, 11, 3]
    assert [source.path for source in grids.sources] == [str(tmp_path / "east.csv")]


def test_a_host_keeps_its_declared_intensity_until_its_first_row(tmp_path):
    path = tmp_path / "hosts.csv"
    path.write_text("host_id,timestamp,carbon_intensity\ne0,0,10\ne1,60,20\ne0,60,30\n")
    grids = load_grids(platform(1.0, 2.0), [], path)
    assert (values(grids), values(grids, 60)) == ([10, 1, 2], [30, 20, 2])
    path.write_text("host_id,timestamp,carbon_intensity\ne9,0,10\n")
    with pytest.raises(InputError, match=r'hosts\.csv: the platform has no .* "e9"'):
        load_grids(platform(1.0, 2.0), [], path)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("east=1", 'p.xml:7: host "w0" has no carbon intensity'),
        ("eats=1", 'host "eats". Use one of its names, such as east'),
        (["1", "2"], "both 1 g/kWh and 2 g/kWh"),
        ("-1", "not an intensity"),
        (float("nan"), "not a finite number"),
        ({0: 1, 10: float("inf")}, 'intensity[10]: the value is "inf"'),
        ({}, "holds no value"),
        (pd.DataFrame(), "cannot be of type DataFrame"),
        ({"east": {"2023-01-01": 1}, "west": {"2024-01-01": 1}}, "no dates in common"),
    ],
)
def test_refusals(spec, message):
    with pytest.raises(InputError) as error:
        load_grids(platform(), [], spec)
    assert message in str(error.value)


@pytest.mark.parametrize("start", ["2024-01-02", date(2024, 1, 2), "2024-01-01T23:00Z"])
def test_start_is_local_and_earlier_data_stays_as_history(start):
    grids = load_grids(platform(), [], hourly(3), start=start, timezone="Europe/Berlin")
    assert (values(grids)[0], values(grids, -23 * HOUR)[0]) == (23, 0)


@pytest.mark.parametrize(
    ("own", "log_days", "series_days", "expected"),
    [
        (datetime(2024, 1, 3, 9, tzinfo=STOCKHOLM), 1, 9, "2024-01-03 09:00:00+01:00"),
        (MONDAY_1996, 10, 90, "2024-01-29 14:00:31+01:00"),  # the last Monday within 30 days
        (MONDAY_1996, 70, 90, "2024-01-08 14:00:31+01:00"),  # the last that leaves a week of slack
        (MONDAY_1996, 88, 90, "2024-01-01 14:00:31+01:00"),
        (MONDAY_1996 + timedelta(4), 1, 3, "2024-01-01 14:00:31+01:00"),  # no Friday in the series
        (None, 0, 90, "2024-01-31 00:00:00+00:00"),
        (None, 0, 3, "2024-01-01 00:00:00+00:00"),
    ],
)
def test_the_start_that_is_chosen(own, log_days, series_days, expected):
    assert str(load_grids(platform(), log(own, log_days), hourly(series_days)).start) == expected


def test_a_moved_log_keeps_its_wall_clock_in_the_zone_of_the_cluster():
    grids = load_grids(platform(), log(MONDAY_1996, 1), hourly(60), timezone="America/Los_Angeles")
    assert str(grids.start) == "2024-01-29 14:00:31-08:00"


def test_a_run_that_outlasts_the_series_names_the_missing_span():
    grids = load_grids(platform(), [], hourly(2))
    check_coverage(grids, 2 * DAY)
    with pytest.raises(InputError, match=r"2024-01-03 00:00 UTC to 2024-01-04 00:00 UTC.*--repeat-intensity"):
        check_coverage(grids, 3 * DAY)


def test_a_run_that_starts_before_the_series_names_the_missing_span():
    with pytest.raises(InputError, match="from 2023-12-31 00:00 UTC to 2024-01-01 00:00 UTC"):
        check_coverage(load_grids(platform(), [], hourly(2), start="2023-12-31"), 2 * DAY)


def test_a_hole_of_two_days_holds_the_last_value_and_is_counted():
    grids = load_grids(platform(), [], hourly(5, without=(1, 2)))
    check_coverage(grids, 5 * DAY)
    assert (grids.holes, values(grids, 2.5 * DAY)[0]) == (1, 23)


@pytest.mark.parametrize(("start", "repeat"), [("2024-01-01", False), ("2024-01-13", True)])
def test_a_longer_hole_is_an_error_only_for_a_run_that_touches_it(start, repeat):
    grids = load_grids(platform(), [], hourly(6, without=(1, 2, 3)), start=start, repeat=repeat)
    check_coverage(grids, DAY)
    with pytest.raises(InputError, match="only holes of up to two days"):
        check_coverage(grids, DAY + 1)


def test_the_chosen_start_avoids_a_long_hole():
    grids = load_grids(platform(), log(MONDAY_1996, 5), hourly(20, without=(2, 3, 4)))
    assert grids.start.date() == date(2024, 1, 8)


def test_repeating_keeps_the_hour_of_the_day_at_any_date():
    grids = load_grids(platform(), log(MONDAY_1996, 400), hourly(1.5), repeat=True)
    check_coverage(grids, 400 * DAY)
    assert grids.start == MONDAY_1996
    assert values(grids)[0] == values(grids, 333 * DAY)[0] == 12


def test_simulated_seconds_repeat_after_one_more_step():
    assert values(load_grids(platform(), [], {0: 100, 3600: 300}, repeat=True), 2 * HOUR)[0] == 100


def test_reading_intensity_does_not_load_pandas():
    code = "import sys, carbonplug.formats.grid.grids; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
