"""The carbon plugin paper's validation states, and other figures that can be checked on paper."""

import pandas as pd
import pytest

from carbonplug import Policy, simulate
from carbonplug.model.modes import OFF
from carbonplug.model.platform import SleepState
from carbonplug.model.power import Wattage
from carbonplug.model.profiles import Delay
from carbonplug.model.workload import Request
from tests.support import HOUR, column, host_type, hosts, job, logged, mixed_hosts, workload

LAPTOP = host_type(idle=10, epsilon=25, busy=40, cores=6, wattage_off=1.0)


class SwitchOff(Policy):
    """Runs what there is, then switches every host off."""

    def __init__(self, pstate: int = OFF):
        self.pstate = pstate

    def decide(self):
        for waiting in list(self.cluster.waiting):
            self.cluster.start(waiting)
        if not self.cluster.running:
            self.cluster.set_pstate(self.cluster.idle_hosts, self.pstate)


@pytest.mark.parametrize(("intensity", "mean"), [(100, 100), ({0: 100, 900: 500, 1800: 20}, 160)])
@pytest.mark.parametrize(
    ("jobs", "scheduler", "watts"),
    [
        pytest.param([], SwitchOff, 1, id="off"),
        pytest.param([], "easy", 10, id="idle"),
        pytest.param([job(0, profile=Delay(HOUR))], "easy", 10, id="held"),
        pytest.param([job(HOUR)], "easy", 27.5, id="one core"),
        pytest.param([logged(HOUR, request=Request(6, cores=1))], "easy", 40, id="all cores"),
    ],
)
def test_an_hour_in_each_state(jobs, scheduler, watts, intensity, mean):
    summary = simulate(hosts(1, LAPTOP), workload(*jobs), scheduler, intensity=intensity, until=HOUR).summary
    assert summary.energy_joules == pytest.approx(watts * HOUR)
    assert summary.carbon_grams == pytest.approx(watts / 1000 * mean)


def test_job_across_an_intensity_step_pays_both_rates():
    result = simulate(hosts(busy=1000), workload(job(2 * HOUR)), intensity={0: 100, HOUR: 300})
    assert result.summary.carbon_grams == pytest.approx(400)


def test_equal_parts_of_two_slots_cost_their_mean():
    result = simulate(hosts(busy=1000), workload(job(HOUR, at=HOUR / 2)), intensity={0: 20, HOUR: 22})
    assert column(result, "carbon_emission") == [21]


def test_switching_off_does_not_change_what_came_before():
    result = simulate(hosts(wattage_off=0.0), workload(job(10)), SwitchOff, until=100)
    assert result.summary.energy_joules == 2000


def test_a_sleep_pstate_of_speed_zero_counts_as_fully_loaded():
    wattages = (Wattage(100, 100, 200), Wattage(4, 5, 6), Wattage(50, 50, 50))
    kind = host_type(speeds=(1.0, 0.0, 0.5), wattages=wattages, sleep_states=(SleepState(1, 2, 2),))
    result = simulate(hosts(1, kind), workload(), SwitchOff, {"pstate": 1}, until=12)
    assert result.summary.energy_joules == 2 * 50 + 10 * 6


def test_each_host_pays_its_own_grid():
    platform = mixed_hosts(host_type(busy=1000, intensity=50.0), host_type(busy=1000, intensity=700.0))
    result = simulate(platform, workload(job(HOUR, size=2)))
    assert result.hosts.carbon_grams.tolist() == pytest.approx([50, 700])
    assert column(result, "carbon_emission") == pytest.approx([750])


def test_the_trace_has_the_papers_columns():
    result = simulate(hosts(), workload(job(100, at=50), job(10, at=60)), intensity=3600)
    expected = {
        "time": [50.0, 150.0, 150.0, 160.0],
        "energy": [5000.0, 25000.0, 25000.0, 27000.0],
        "carbon_emission": [5.0, 25.0, 25.0, 27.0],
        "event_type": ["s", "e", "s", "e"],
        "ecarbon": [0.1, 0.2, None, 0.2],
    }
    pd.testing.assert_frame_equal(result.carbon_footprint, pd.DataFrame(expected))


def test_jobs_on_a_shared_host_pay_for_the_cores_they_hold_and_the_load_they_cause():
    one, two = logged(100), logged(100, request=Request(2, cores=1), busy_cores=1.0)
    result = simulate(hosts(cores=4, idle=100, epsilon=120, busy=200), workload(one, two))
    assert result.summary.energy_joules == pytest.approx(100 * 160)  # two of four cores are busy
    assert column(result, "attributed_energy") == pytest.approx([100 * (25 + 30), 100 * (50 + 30)])
    assert result.summary.unallocated_energy_joules == pytest.approx(100 * 25)
    assert column(result, "consumed_energy") == pytest.approx([16000, 16000])
    assert result.summary.utilisation == 0.75
