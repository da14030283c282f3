import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from carbonplug.api import Run
from carbonplug.model.profiles import Composed, Delay
from carbonplug.scenario import Scenario
from carbonplug.scheduling.catalogue import make_scheduler
from carbonplug.study.bound import lower_bound
from tests import strategies
from tests.support import HOUR, column, host_type, hosts, job, mixed_hosts, workload

CLEAN_SECOND_HOUR = {0: 500, HOUR: 100, 2 * HOUR: 300}


def bound(platform, jobs, latest, horizon, intensity=CLEAN_SECOND_HOUR, can_sleep=False, **more):
    scenario = Scenario.load(platform, workload(*jobs), intensity=intensity, **more)
    return lower_bound(scenario, np.array(latest, float), horizon, can_sleep)


def test_one_job_takes_the_clean_hour_and_idle_hosts_pay_for_all_three():
    platform = hosts(idle=100, busy=1100, wattage_off=10.0)
    assert bound(platform, [job(HOUR)], [2 * HOUR], 3 * HOUR) == pytest.approx(90 + 100)
    assert bound(platform, [job(HOUR)], [2 * HOUR], 3 * HOUR, can_sleep=True) == pytest.approx(9 + 109)
    assert bound(platform, [job(HOUR)], [HOUR / 2], 3 * HOUR) == pytest.approx(90 + 300)


def test_jobs_that_do_not_all_fit_in_the_clean_hour_take_the_next_best():
    jobs = [job(HOUR) for _ in range(30)]
    grams = bound(hosts(20, idle=0, busy=1000), jobs, [2 * HOUR] * 30, 3 * HOUR)
    assert 0.98 * 5000 <= grams <= 20 * 100 + 10 * 300


def test_unfinished_jobs_and_time_past_the_horizon_cost_nothing():
    platform = hosts(idle=0, busy=1000)
    assert bound(platform, [job(HOUR)], [math.nan], HOUR) == 0
    assert bound(platform, [job(2 * HOUR)], [0], HOUR, until=HOUR) == pytest.approx(500)


def test_jobs_go_to_the_clean_zone_as_far_as_it_has_room():
    platform = mixed_hosts(*(host_type(idle=0, busy=1000, zones=(name,)) for name in "ab"))
    grams = bound(platform, [job(HOUR), job(HOUR)], [0, 0], HOUR, {"a": 500, "b": 100})
    assert grams == pytest.approx(600, rel=0.01)


def test_there_is_no_bound_for_jobs_with_phases():
    assert bound(hosts(), [job(0, profile=Composed((Delay(1.0), Delay(2.0))))], [0], 3) is None


def least_and_bound(scenario, schedulers, max_wait):
    options = {
        "green-window": {"max_wait": max_wait, "grams_per_hour": 0},
        "traffic-light": {"max_wait": max_wait, "flag": 2},
    }
    runs = [
        Run(scenario, make_scheduler(name, options.get(name.split("+")[0], {})), forecast="perfect")
        for name in schedulers
    ]
    horizon = max(run.advance() for run in runs)
    results = [run.finish(horizon) for run in runs]
    latest = np.max([column(result, "starting_time") for result in results], axis=0)
    latest = np.maximum(latest, np.array(column(results[0], "submission_time")) + max_wait)
    can_sleep = any("+shutdown" in name for name in schedulers)
    return min(result.summary.carbon_grams for result in results), lower_bound(
        scenario, latest, horizon, can_sleep
    )


policies = st.tuples(
    st.lists(st.sampled_from(["fcfs", "easy", "green-window", "traffic-light"]), min_size=1, max_size=2),
    st.sampled_from(["", "+shutdown", "+shutdown+right-size"]),
).map(lambda drawn: [name + drawn[1] for name in drawn[0]])
waits = st.sampled_from([0, 300, 2000])


@settings(max_examples=40)
@given(strategies.whole_host_jobs, strategies.series, policies, waits)
def test_no_policy_beats_the_bound(jobs, series, schedulers, max_wait):
    scenario = Scenario.load(hosts(6, wattage_off=5.0), workload(*jobs), intensity=series)
    least, grams = least_and_bound(scenario, schedulers, max_wait)
    assert grams <= least * (1 + 1e-9)


@settings(max_examples=40)
@given(
    strategies.mixed_platforms, strategies.mixed_jobs, strategies.series, strategies.series, policies, waits
)
def test_nor_on_shared_hosts_of_several_speeds_in_two_zones(platform, jobs, one, other, schedulers, max_wait):
    scenario = Scenario.load(platform, jobs, intensity=[one, {"h000000": other}])
    least, grams = least_and_bound(scenario, schedulers, max_wait)
    assert grams <= least * (1 + 1e-9)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("blur", [0, 0.01])
def test_on_tiny_cases_the_bound_is_within_5_percent_of_brute_force(seed, blur):
    """With `blur`, jobs end just short of the hour, so the times have no common step."""
    random = np.random.default_rng(seed)
    size, wait, hours = int(random.integers(2, 5)), 6, 12
    intensity = random.integers(20, 600, hours)
    jobs = sorted(random.integers([0, 1, 1], [4, 4, size + 1], (4, 3)).tolist())
    best = math.inf
    for delays in product(range(wait + 1), repeat=len(jobs)):
        busy = np.zeros(hours)
        for (at, length, width), delay in zip(jobs, delays, strict=True):
            busy[at + delay : at + delay + length] += width
        if busy.max() <= size:
            best = min(best, (busy * 0.2 + (size - busy) * 0.01) @ intensity)
    grams = bound(
        hosts(size, wattage_off=10.0),
        [job(length * HOUR - blur, at * HOUR, width) for at, length, width in jobs],
        [(at + wait) * HOUR for at, _, _ in jobs],
        hours * HOUR,
        {hour * HOUR: int(value) for hour, value in enumerate(intensity)},
        can_sleep=True,
    )
    assert grams <= best * (1 + 1e-9)
    assert grams >= 0.95 * best or best == math.inf
