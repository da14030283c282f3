import numpy as np
import pytest

from carbonplug import InputError
from carbonplug.formats.grid.grids import load_grids
from carbonplug.scheduling.forecast import make_forecaster
from tests.support import HOUR, host_type, hosts, mixed_hosts

DAY = 24 * HOUR
ZONES = mixed_hosts(host_type(zones=("a",)), host_type(zones=("b",)))


def forecaster(name, intensity, seed=0, platform=None, zone=0, **more):
    platform = platform or hosts()
    grids = load_grids(platform, [], intensity, **more)
    made = make_forecaster(name, platform, grids, seed)
    return lambda now, *leads: made(grids.of(zone), now).at(now + HOUR * np.array(leads, float)).tolist()


def test_history_repeats_a_day_that_never_changes():
    days = {day * DAY + hour * HOUR: value for day in range(4) for hour, value in ((0, 500), (12, 50))}
    assert forecaster("history", days)(3 * DAY, 1, 13, 25, 37) == pytest.approx([500, 50, 500, 50])


def test_history_starts_from_the_present_level_and_fades_to_the_usual():
    assert forecaster("history", {0: 300, 3 * DAY: 500})(3 * DAY, 0, 12, 24) == pytest.approx([500, 400, 350])


def test_history_goes_by_half_hours_only_if_the_series_does():
    def at_half_past(step):
        waves = {time: 300 + 100 * (time // step % 2) for time in range(0, 4 * DAY, step)}
        return forecaster("history", waves | {3 * DAY: 500})(3 * DAY, 0, 0.5)

    assert at_half_past(int(HOUR)) == pytest.approx([500, 500])
    assert at_half_past(int(HOUR / 2)) == pytest.approx([500, 400 + 200 * 0.5 ** (1 / 24)])


def test_history_beats_the_same_hour_of_earlier_days_in_germany(shared):
    grids = load_grids(
        hosts(), [], shared / "data/clusters/intensity/electricitymaps/DE-LU_2024_hourly.csv.gz"
    )
    series, history = grids.of(0), make_forecaster("history", hosts(), grids, 0)
    ours, plain = [], []
    for now in np.arange(0, 300 * DAY, 31 * HOUR):
        times = now + HOUR * np.arange(1.0, 24)
        ours.append(history(series, now).at(times) - series.at(times))
        plain.append(
            np.mean([series.at(times - day * DAY) for day in range(1, 8)], axis=0) - series.at(times)
        )
    assert np.std(ours) < 0.8 * np.std(plain)


def test_noise_is_seeded_and_grows_with_lead_time():
    noisy = forecaster("noisy:20%", 100, seed=1)
    values = np.array([noisy(now, 0, 6, 24) for now in range(0, 100 * DAY, 6 * HOUR)])
    assert values.std(axis=0) == pytest.approx([0, 10, 20], rel=0.15)
    assert values.mean(axis=0) == pytest.approx([100] * 3, rel=0.03)
    assert (
        forecaster("noisy:0.2", 100, seed=1)(DAY, 24)
        == [values[4, 2]]
        != forecaster("noisy:0.2", 100)(DAY, 24)
    )


def test_a_file_gives_its_forecast_column_and_must_cover_the_run(tmp_path):
    path = tmp_path / "grid.csv"
    path.write_text("time,actual,forecast\n2024-06-01 00:00,100,110\n2024-06-01 01:00,200,190\n")
    supplied = forecaster(path, path, start="2024-06-01", timezone="Europe/Berlin")
    assert supplied(0, 0, 1) == [110, 190]
    with pytest.raises(InputError, match="no forecast from 2024-06-01 02:00"):
        supplied(2 * HOUR, 0)


@pytest.mark.parametrize(("heading", "choice"), [("Predicted", ""), ("forecast", "#GB")])
def test_a_forecast_file_never_gives_away_its_actual_values(heading, choice, tmp_path):
    path = tmp_path / "grid.csv"
    path.write_text(f"time,zone,actual,{heading}\n0,GB,100,110\n3600,GB,200,190\n")
    assert forecaster(f"{path}{choice}", 100)(0, 0, 1) == [110, 190]


def test_each_zone_takes_its_own_file_or_else_history(tmp_path):
    path, intensity = tmp_path / "b.csv", {"a": 300, "b": 100}
    path.write_text("time,carbon_intensity\n0,70\n")
    own = [forecaster(f"b={path}", intensity, platform=ZONES, zone=zone)(2 * DAY, 1) for zone in (0, 1)]
    assert own == [pytest.approx([300]), [70]]
    with pytest.raises(InputError, match="ZONE=FILE"):
        forecaster(path, intensity, platform=ZONES)


@pytest.mark.parametrize("name", ["crystal-ball", "noisy:much", "noisy:-1", "noisy:20"])
def test_an_unknown_forecast_is_refused(name):
    with pytest.raises(InputError, match="forecast"):
        forecaster(name, 100)
