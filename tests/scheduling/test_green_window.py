import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from carbonplug import simulate
from carbonplug.model.intensity import Intensity
from carbonplug.scheduling.green_window import best_start
from tests import strategies
from tests.support import HOUR, column, hosts, job, workload

DAY = 24 * HOUR
CLEAN_AT_NOON = {
    day * DAY + hour * HOUR: value for day in range(9) for hour, value in ((0, 500), (12, 50), (14, 500))
}


def starts(jobs, options=None, **more):
    result = simulate(hosts(4), workload(*jobs), "green-window", options, intensity=CLEAN_AT_NOON, **more)
    return column(result, "starting_time")


def test_a_job_waits_for_the_hours_that_were_clean_on_earlier_days():
    assert starts([job(HOUR - 1, at=3 * DAY + 8 * HOUR, walltime=HOUR)]) == [3 * DAY + 12 * HOUR]


def test_with_no_past_no_job_is_held():
    assert starts([job(HOUR - 1, at=8 * HOUR, walltime=HOUR)]) == [8 * HOUR]


def test_a_jobs_own_limit_overrides_max_wait():
    jobs = [job(HOUR - 1, at=8 * HOUR, walltime=HOUR, max_wait=limit) for limit in (None, 6 * HOUR, 0)]
    assert starts(jobs, {"max_wait": "1h"}, forecast="perfect") == [8 * HOUR, 12 * HOUR, 8 * HOUR]


@given(strategies.series, st.integers(0, 2000), st.integers(0, 1500), st.integers(1, 900))
def test_no_start_in_the_window_is_greener_even_with_uneven_slots(series, earliest, wait, seconds):
    times = sorted(series)
    forecast = Intensity(np.array(times, float), np.array([series[time] for time in times], float))
    by_second = np.repeat(forecast.grams_per_kwh, np.diff([*times, 5000]))
    sums = np.convolve(by_second, np.ones(seconds), "valid")[earliest : earliest + wait + 1]
    assert best_start(forecast, earliest, earliest + wait, seconds) == earliest + sums.argmin()
