import json
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from carbonplug import InputError
from carbonplug.formats.grid.lights import read_lights
from carbonplug.formats.grid.signal_reply import parse_signal

NOON = 1717243200
REPLY = {
    "unix_seconds": [NOON + 900 * step for step in range(5)],
    "share": [20.0, 30.5, 50.0, 80.0, None],
    "signal": [-1, 0, 1, 2, None],
    "substitute": False,
    "deprecated": False,
}


def lights(tmp_path, text):
    (tmp_path / "light").write_text(text)
    return read_lights(tmp_path / "light").series.grams_per_kwh.tolist()


def test_a_reply_gives_the_light_within_its_span_only():
    signal = parse_signal(json.dumps(REPLY), "reply")
    shown = [signal.at(NOON + seconds) for seconds in (-1, 0, 1799, 1800, 3599, 3600)]
    assert [reading and reading.light for reading in shown] == [None, 0, 0, 1, 2, None]
    assert signal.at(NOON + 900).share_percent == 30.5


@pytest.mark.parametrize(
    "change", [{"signal": [0]}, {"signal": [3] * 5}, {"signal": [None] * 5}, {"signal": 1}]
)
def test_a_broken_reply_is_refused(change):
    with pytest.raises(InputError, match=r"^reply: "):
        parse_signal(json.dumps(REPLY | change), "reply")


def test_the_rule_and_the_reply_need_no_numpy():
    code = "import sys, carbonplug.formats.grid.signal_reply; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(REPLY),
        "time,light\n0,red\n1,RED\n2,Yellow\n3,green\n",
        "Time;Share;Signal\n0;5;-1\n1;5;0,0\n2;5;1\n3;5;2\n",
    ],
)
def test_signals_are_read_as_they_are(tmp_path, text):
    assert lights(tmp_path, text) == [0, 0, 1, 2]


def test_shares_without_earlier_years_are_set_against_their_trailing_mean(tmp_path):
    assert lights(tmp_path, "time,renewable_share\n0,50\n10,50\n20,40\n30,52\n40,96\n") == [2, 1, 0, 2, 2]


def test_shares_are_set_against_the_same_month_of_five_earlier_years(tmp_path):
    june = {2018: 5, 2019: 40, 2020: 40, 2021: 50, 2022: 60, 2023: 60}
    for year, share in june.items():
        rows = "".join(f"{year}-06-{day:02},{share}\n" for day in range(1, 31))
        (tmp_path / f"{year}.csv").write_text(f"date,share\n{rows}")
    (tmp_path / "2024.csv").write_text(
        "date,share\n2024-06-01,44\n2024-06-02,46\n2024-06-03,54\n2024-06-04,56\n"
    )
    assert read_lights(str(tmp_path / "*.csv")).series.grams_per_kwh[-4:].tolist() == [0, 1, 1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,carbon_intensity\n0,300\n", 'no column "light"'),
        ("time,light\n0,blue\n", "light:2: .* not a light"),
        ("time,share\n0,0.4\n1,0.6\n", "Give percent"),
        ('{"unix_seconds": [1717243200], "co2eq": [300]}', "neither a signal nor"),
    ],
)
def test_files_without_a_light_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        lights(tmp_path, text)


def test_the_energy_charts_chart_is_greenest_at_midday(shared):
    series = read_lights(shared / "data/clusters/intensity/energy-charts/de_power_2023-07.json.gz").series
    assert series.times[0] == datetime(2023, 6, 30, 22, tzinfo=UTC).timestamp()
    by_hour = pd.Series(series.grams_per_kwh).groupby(series.times // 3600 % 24).mean()
    assert len(series.times) == 2976
    assert 8 <= by_hour.idxmax() <= 14


def test_electricity_maps_shares_agree_with_the_rule_in_pandas(shared):
    paths = sorted((shared / "data/clusters/intensity/electricitymaps").glob("DE-LU_*"))
    earlier, later = (
        pd.read_csv(path, index_col=0, parse_dates=True)["Renewable Percentage"] for path in paths
    )
    usual = earlier.groupby(earlier.index.month).mean()[later.index.month].to_numpy()
    expected = np.select([(later > 95) | (later > 1.1 * usual), later < 0.9 * usual], [2, 0], 1)
    assert read_lights(paths).series.grams_per_kwh[len(earlier) :].tolist() == expected.tolist()
