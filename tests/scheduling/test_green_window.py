import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug import InputError, simulate
from carbonplug.model.intensity import Intensity
from carbonplug.scheduling.easy import Easy
from carbonplug.scheduling.green.window import GreenWindow
from carbonplug.scheduling.negotiation import Negotiation
from tests import strategies
from tests.support import HOUR, column, host_type, hosts, job, mixed_hosts, workload

DAY = 24 * HOUR
FREE_WAITING = {"grams_per_hour": 0}
MORNING = 3 * DAY + 8 * HOUR
NOON = 3 * DAY + 12 * HOUR


def daily(*steps):
    return {day * DAY + hour * HOUR: value for day in range(9) for hour, value in steps}


CLEAN_AT_NOON = daily((0, 500), (12, 50), (14, 500))


def starts(jobs, options=None, size=4, intensity=CLEAN_AT_NOON, **more):
    result = simulate(hosts(size), workload(*jobs), "green-window", options, intensity=intensity, **more)
    return column(result, "starting_time")


def an_hour(at=MORNING, **more):
    return job(HOUR - 1, at=at, walltime=HOUR, **more)


def test_a_job_waits_for_the_hours_that_were_clean_on_earlier_days():
    assert starts([an_hour()]) == [NOON]


def test_with_no_past_no_job_is_held():
    assert starts([an_hour(8 * HOUR)]) == [8 * HOUR]


def test_a_jobs_own_limit_overrides_max_wait():
    jobs = [an_hour(8 * HOUR, max_wait=limit) for limit in (None, 6 * HOUR, 0)]
    assert starts(jobs, {"max_wait": "1h"}, forecast="perfect") == [8 * HOUR, 12 * HOUR, 8 * HOUR]


@pytest.mark.parametrize(("price", "start"), [(22, NOON), (23, MORNING)])
def test_four_hours_are_waited_only_if_90_grams_pay_for_them(price, start):
    assert starts([an_hour()], {"grams_per_hour": price}) == [start]


def test_by_default_a_job_that_is_tiny_beside_the_others_is_not_held():
    assert starts([an_hour(size=3), job(9, at=MORNING, walltime=10)]) == [NOON, MORNING]


def test_a_job_that_finds_the_best_window_taken_gets_the_next_best():
    intensity = daily((0, 500), (12, 50), (13, 500), (16, 100), (17, 500))
    assert starts([an_hour(), an_hour()], size=1, intensity=intensity) == [NOON, NOON + 4 * HOUR]


def test_jobs_that_fit_in_the_best_window_together_all_get_it():
    intensity = daily((0, 500), (12, 50), (13, 60), (14, 500))
    assert starts([an_hour() for _ in range(4)], FREE_WAITING, intensity=intensity) == [NOON] * 4


def test_jobs_that_exactly_fill_a_single_window_all_get_it():
    jobs, once = [job(HOUR - 1, walltime=HOUR) for _ in range(4)], {0: 500, 5 * HOUR: 50, 7 * HOUR: 500}
    begun = starts(jobs, FREE_WAITING, size=2, intensity=once, forecast="perfect")
    assert begun == [5 * HOUR] * 2 + [6 * HOUR - 1] * 2


def test_room_that_a_job_leaves_early_is_used_at_once():
    jobs = [job(600, at=MORNING, walltime=2 * HOUR) for _ in range(3)]
    assert starts(jobs, size=1, intensity=daily((0, 500), (12, 50), (18, 500))) == [
        NOON,
        NOON + 600,
        NOON + 1200,
    ]


def test_the_widest_job_gets_the_room_first():
    assert starts([an_hour(size=2), an_hour(size=4)]) == [NOON + HOUR - 1, NOON]


def test_a_job_that_waits_for_room_reserves_none():
    jobs = [an_hour(size=3), an_hour(size=4, at=NOON + 1), an_hour(at=NOON + 60, max_wait=0)]
    assert starts(jobs, intensity=daily((0, 500), (12, 50), (18, 500))) == [NOON, NOON + HOUR + 59, NOON + 60]


def test_a_wide_job_is_not_starved_however_long_it_may_be_held():
    stream = [job(2 * HOUR, at=at, walltime=2 * HOUR) for at in range(0, 5 * DAY, HOUR)]
    rising = {day * DAY + half * DAY // 2: 100 + 20 * day + 10 * half for day in range(9) for half in (0, 1)}
    wide = job(HOUR, at=HOUR / 2, size=4, walltime=HOUR)
    options = FREE_WAITING | {"max_wait": "7d"}
    assert starts([stream[0], wide, *stream[1:]], options, intensity=rising, forecast="perfect")[1] == (
        DAY + 2 * HOUR
    )


def test_a_plan_changes_when_the_present_turns_out_clean():
    intensity = daily((0, 500), (20, 400), (22, 500)) | {MORNING + HOUR: 20}
    assert MORNING < starts([an_hour()], intensity=intensity)[0] <= NOON


@pytest.mark.parametrize(("next_best", "start"), [(13, NOON), (14, NOON + 2 * HOUR)])
def test_a_job_whose_start_has_come_is_put_off_only_for_more_than_an_hour(next_best, start):
    """Noon turns out 300 above the usual, and less of that is expected to be left in the next best hour."""
    usual = dict.fromkeys(range(24), 500) | {12: 100, next_best: 101}
    assert starts([an_hour()], intensity=daily(*usual.items()) | {NOON: 400}) == [start]


def test_a_wait_that_ends_between_matchmaking_cycles_ends_at_the_next():
    heard = []

    class Listening(Easy):
        def submitted(self, job):
            heard.append(self.cluster.now)
            super().submitted(job)

    jobs = workload(job(HOUR, size=4, at=MORNING, walltime=2 * HOUR), an_hour(MORNING + 610))
    policy = Negotiation(GreenWindow(Listening(), max_wait=60, grams_per_hour=0), match_interval=600)
    result = simulate(hosts(4), jobs, policy, intensity=CLEAN_AT_NOON)
    assert heard == [MORNING, MORNING + 1200]
    assert column(result, "starting_time") == [MORNING, MORNING + HOUR]


def two_zones(jobs, intensity, events=None, **options):
    platform = mixed_hosts(host_type(zones=("a",)), host_type(zones=("b",)))
    result = simulate(platform, workload(*jobs), "green-window", options, intensity=intensity, events=events)
    return list(
        zip(map(str, column(result, "allocated_resources")), column(result, "starting_time"), strict=True)
    )


def test_a_job_goes_to_the_cleaner_zone_and_waits_for_it_if_that_pays():
    assert two_zones([an_hour()], {"a": 300, "b": 100}) == [("1", MORNING)]
    assert two_zones([an_hour()], {"a": 300, "b": CLEAN_AT_NOON}) == [("1", NOON)]
    in_turn = [("1", MORNING), ("1", MORNING + HOUR - 1)]
    assert two_zones([an_hour(), an_hour()], {"a": 300, "b": 100}) == in_turn


def test_a_zone_whose_hosts_are_unavailable_is_passed_over(tmp_path):
    events = tmp_path / "events.txt"
    events.write_text('{"type": "machine_unavailable", "resources": "0", "timestamp": 0}\n')
    assert two_zones([an_hour()], {"a": 10, "b": CLEAN_AT_NOON}, events) == [("1", NOON)]


def test_a_job_does_not_queue_for_a_zone_that_is_hardly_cleaner():
    assert two_zones([an_hour(), an_hour()], {"a": 100.1, "b": 100}) == [("1", MORNING), ("0", MORNING)]


def test_a_job_that_cannot_wait_takes_the_zone_that_has_room():
    assert two_zones([an_hour(), an_hour()], {"a": 300, "b": 100}, max_wait=0) == [
        ("1", MORNING),
        ("0", MORNING),
    ]


def test_a_job_too_large_for_one_zone_follows_both():
    assert two_zones([an_hour(size=2)], {"a": 300, "b": CLEAN_AT_NOON}) == [("0-1", NOON)]


def test_a_negative_price_is_refused():
    with pytest.raises(InputError, match="0 or more"):
        starts([an_hour()], {"grams_per_hour": -1})


def test_equal_parts_of_slots_at_20_and_22_give_exactly_21():
    series = Intensity(np.array([0.0, 1800]), np.array([20.0, 22]))
    assert series.mean(np.array([900.0]), np.array([2700.0])) == 21


def test_a_job_shorter_than_a_slot_finds_the_forecasts_last_slot():
    intensity = {"2024-06-01 00:00": 300, "2024-06-01 00:30": 200, "2024-06-01 01:00": 100}
    jobs = [job(59, walltime=60)]
    assert starts(jobs, FREE_WAITING, intensity=intensity, forecast="perfect", start="2024-06-01") == [HOUR]


@given(strategies.series, st.integers(0, 2000), st.integers(0, 1500), st.integers(1, 900))
def test_no_start_in_the_window_is_greener_even_with_uneven_slots(series, earliest, wait, seconds):
    times = sorted(series)
    by_second = np.repeat([series[time] for time in times], np.diff([*times, 5000]))
    sums = np.convolve(by_second, np.ones(seconds), "valid")[earliest : earliest + wait + 1]
    jobs = [job(seconds, at=earliest, walltime=seconds, max_wait=wait)]
    assert starts(jobs, FREE_WAITING, intensity=series, forecast="perfect") == [earliest + sums.argmin()]


def random_week(seed, size):
    random = np.random.default_rng(seed)
    hours = np.arange(24 * 14)
    values = 300 + 150 * np.sin(hours * np.pi / 12) + random.uniform(-100, 100, len(hours))
    rows = random.integers([60, 0, 1], [6 * HOUR, 7 * DAY, 4], (size, 3)).tolist()
    jobs = [job(seconds, at, width, walltime=2 * seconds) for seconds, at, width in rows]
    return dict(zip((hours * HOUR).tolist(), values.tolist(), strict=True)), jobs


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("scheduler", "options"), [("green-window", {}), ("traffic-light", {"flag": "green"})]
)
def test_no_decision_depends_on_later_intensity(seed, scheduler, options):
    intensity, jobs = random_week(seed, 80)
    moment = 4 * DAY + seed * 5000 + 1
    changed = {time: value if time < moment else 700 - value for time, value in intensity.items()} | {
        moment: 1
    }
    runs = [
        column(simulate(hosts(8), workload(*jobs), scheduler, options, intensity=each), "starting_time")
        for each in (intensity, changed)
    ]
    assert runs[0] != runs[1]
    assert [min(start, moment) for start in runs[0]] == [min(start, moment) for start in runs[1]]


@pytest.mark.parametrize("forecast", ["history", "perfect", "noisy"])
def test_with_room_for_all_no_job_waits_past_max_wait_and_carbon_falls(forecast):
    intensity, jobs = random_week(7, 60)
    more = {"intensity": intensity, "forecast": forecast, "until": 10 * DAY}
    green = simulate(hosts(180), workload(*jobs), "green-window", {"max_wait": "10h"}, **more).summary
    assert HOUR < green.max_wait_seconds <= 10 * HOUR
    assert green.carbon_grams < simulate(hosts(180), workload(*jobs), **more).summary.carbon_grams
