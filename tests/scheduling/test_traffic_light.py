from bisect import bisect_right
from hashlib import sha256

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug import InputError, simulate
from carbonplug.model.light import Light, light_of_intensity, light_of_share
from carbonplug.scheduling.green.traffic_light import TrafficLight
from tests import strategies
from tests.support import HOUR, column, host_type, hosts, job, mixed_hosts, workload

DAY = 24 * HOUR
RED_YELLOW_GREEN = {0: "red", 100: "yellow", 200: "green"}


def starts(jobs, size=4, intensity=None, **options):
    result = simulate(hosts(size), workload(*jobs), TrafficLight, options, intensity=intensity)
    return column(result, "starting_time")


@pytest.mark.parametrize(
    ("share", "usual", "light"),
    [(55.1, 50, "GREEN"), (55, 50, "YELLOW"), (45, 50, "YELLOW"), (44.9, 50, "RED"), (95.1, 120, "GREEN")],
)
def test_the_papers_rule(share, usual, light):
    assert light_of_share(share, usual) is Light[light]


def test_low_intensity_is_green():
    assert [light_of_intensity(value, 300) for value in (269, 270, 330, 331)] == [2, 1, 1, 0]


def test_each_job_waits_for_its_own_light():
    assert starts([job(10, light=light) for light in (None, 0, 1, 2)], light=RED_YELLOW_GREEN) == [
        0,
        0,
        100,
        200,
    ]


def test_a_jobs_own_flag_and_limit_override_the_options():
    jobs = [job(10), job(10, light=0), job(10, max_wait=30), job(10, max_wait=500)]
    assert starts(jobs, light=RED_YELLOW_GREEN, flag="Green", max_wait="150s") == [150, 0, 30, 200]


def test_a_job_still_queueing_when_the_light_turns_red_waits_again_and_blocks_nobody():
    jobs = [job(150, light=0, walltime=151), job(10, at=1, size=2), job(500, at=2, light=0, walltime=900)]
    assert starts(jobs, 2, flag="green", light={0: 2, 100: 0, 1000: 2}) == [0, 1000, 100]


def test_without_a_file_the_light_follows_intensity_against_its_trailing_mean():
    intensity = {0: 300, 2 * DAY: 400, 2 * DAY + HOUR: 300, 2 * DAY + 2 * HOUR: 200}
    jobs = [job(10, at=2 * DAY, light=light) for light in (1, 2)]
    assert starts(jobs, intensity=intensity) == [2 * DAY + HOUR, 2 * DAY + 2 * HOUR]


def test_with_no_past_no_job_is_held():
    assert starts([job(10)], intensity={0: 900, HOUR: 1}, flag="green") == [0]


def test_a_job_goes_to_the_zone_whose_light_is_green_until_its_wait_is_over():
    platform = mixed_hosts(host_type(zones=("a",)), host_type(zones=("b",)))
    jobs = workload(job(5 * HOUR, at=DAY), job(10, at=DAY, max_wait=HOUR))
    intensity = {"a": 300, "b": {0: 300, DAY: 100}}
    result = simulate(platform, jobs, TrafficLight, {"flag": "green"}, intensity=intensity)
    assert list(map(str, column(result, "allocated_resources"))) == ["1", "0"]
    assert column(result, "starting_time") == [DAY, DAY + HOUR]


def test_a_light_that_ends_while_jobs_wait_is_an_error():
    options = {"flag": "green", "light": {"2024-06-01 00:00": "red", "2024-06-01 01:00": "red"}}
    with pytest.raises(InputError, match="no light from 2024-06-01 02:00"):
        simulate(hosts(), workload(job(10)), TrafficLight, options, start="2024-06-01")
    with pytest.raises(InputError, match="Give --start"):
        simulate(hosts(), workload(job(10)), TrafficLight, options)


def test_an_unknown_flag_is_refused():
    with pytest.raises(InputError, match="not a light"):
        starts([job(10)], flag="blue")


def test_the_summary_has_the_hashes_of_the_light_and_the_forecast(tmp_path):
    files = {"light": b"time,light\n0,green\n", "forecast": b"time,carbon_intensity\n0,70\n"}
    light, forecast = (tmp_path / f"{role}.csv" for role in files)
    light.write_bytes(files["light"])
    forecast.write_bytes(files["forecast"])
    platform = hosts(1, wattage_off=10)
    result = simulate(
        platform, workload(job(5)), "traffic-light+shutdown", {"light": str(light)}, forecast=str(forecast)
    )
    assert {each.role: each.sha256 for each in result.summary.inputs} == {
        role: sha256(content).hexdigest() for role, content in files.items()
    }


lights = st.dictionaries(st.integers(1, 3000), st.integers(0, 2), max_size=10).map(
    lambda some: {0: 0, **some}
)
wishes = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 1500)), min_size=30, max_size=30)


def flagged(entries, wishes):
    for (entry, _), wish in zip(entries, wishes, strict=False):
        entry.light, entry.max_wait = wish
    return workload(*entries)


def allows(light, entry, time):
    times = sorted(light)
    shown = light[times[bisect_right(times, time) - 1]]
    return shown >= entry.light or time >= entry.submit_time + entry.max_wait


@given(strategies.whole_host_jobs, wishes, lights)
def test_with_room_for_all_no_job_is_held_past_its_light_or_its_maximum_wait(entries, wishes, light):
    jobs = flagged(entries, wishes)
    result = simulate(hosts(180), jobs, TrafficLight, {"light": light})
    for entry, start in zip(jobs.jobs, column(result, "starting_time"), strict=True):
        moments = [entry.submit_time, entry.submit_time + entry.max_wait, *light]
        assert start == min(
            time for time in moments if time >= entry.submit_time and allows(light, entry, time)
        )


@given(strategies.whole_host_jobs, wishes, lights)
def test_on_a_busy_cluster_jobs_start_only_when_allowed_and_never_wait_on_an_empty_one(
    entries, wishes, light
):
    jobs = flagged(entries, wishes)
    result = simulate(hosts(6), jobs, TrafficLight, {"light": light})
    spans = list(zip(column(result, "starting_time"), column(result, "finish_time"), strict=True))
    for entry, (start, _) in zip(jobs.jobs, spans, strict=True):
        assert allows(light, entry, start)
        for time in [entry.submit_time + entry.max_wait, *light, *(end for _, end in spans)]:
            if entry.submit_time <= time < start and allows(light, entry, time):
                assert any(begin <= time < end for begin, end in spans)
