"""Users' schedulers, of both kinds, and our policies as pybatsim schedulers."""

import runpy

import pandas as pd
import pytest
from batsim.batsim import BatsimScheduler
from procset import ProcSet

from carbonplug import InputError, simulate
from carbonplug.model.workload import Request
from tests.replay import Recording
from tests.support import HOUR, ROOT, column, hosts, job, logged, workload


class OnHostZero(BatsimScheduler):
    def onJobSubmission(self, job):
        job.allocation = ProcSet((0, job.requested_resources - 1))
        self.bs.execute_job(job)

    def onJobCompletion(self, job):
        pass


def test_a_pybatsim_scheduler_can_ask_about_carbon():
    answers = []

    class Curious(OnHostZero):
        def onJobCompletion(self, job):
            bs = self.bs
            answers.extend([bs.carbon_intensity(0), bs.carbon_emission(0), bs.carbon_emission()])
            answers.append(bs.carbon_forecast(0, horizon=2 * HOUR))

    intensity = {0: 100, HOUR: 200, 2.5 * HOUR: 400}
    simulate(hosts(2), workload(job(HOUR)), Curious, intensity=intensity, forecast="perfect")
    assert answers == [200, pytest.approx(20), pytest.approx(30), [(HOUR, 200), (2 * HOUR, 300)]]


def test_a_pybatsim_scheduler_gets_whole_hosts_for_a_logged_job_and_not_its_run_time():
    seen = []

    class Nosy(OnHostZero):
        def onJobSubmission(self, job):
            seen.append((job.requested_resources, job.requested_time, job.profile_dict["cpu"]))
            super().onJobSubmission(job)

    result = simulate(
        hosts(2, cores=4), workload(logged(77, request=Request(6, cores=1), walltime=500)), Nosy
    )
    assert seen == [(2, 500, 500)]
    assert result.summary.energy_joules == 77 * 2 * 175


def test_a_pybatsim_scheduler_can_register_jobs_without_a_flag():
    class Repeating(OnHostZero):
        def onJobCompletion(self, job):
            if job.id == "w0!0":
                self.bs.register_profiles("more", {"nap": {"type": "delay", "delay": 5}})
                self.bs.register_job("more!1", 1, 60, "nap")

    assert column(simulate(hosts(), workload(job(10)), Repeating), "finish_time") == [10, 15]


def test_a_file_gets_its_options_and_its_neighbours_and_is_read_afresh(tmp_path):
    (tmp_path / "delays.py").write_text("FACTOR = 2\n")
    source = """
from batsim.batsim import BatsimScheduler
from .delays import FACTOR

class MySched(BatsimScheduler):
    def onJobSubmission(self, job):
        self.bs.consume_time(self.options["think"] * FACTOR + {})
        self.bs.start_jobs([job], {{job.id: [0]}})

    def onJobCompletion(self, job):
        pass
"""
    for extra in (0, 1):
        (tmp_path / "mySched.py").write_text(source.format(extra))
        result = simulate(hosts(), workload(job(10)), tmp_path / "mySched.py", {"think": 3})
        assert column(result, "starting_time") == [6 + extra]


def test_the_commented_example_holds_large_jobs_while_the_grid_is_dirty():
    jobs = workload(job(10, size=4), job(10, size=1))
    scheduler = f"{ROOT}/schedulers/cleanHours.py+shutdown"
    result = simulate(
        hosts(4, wattage_off=1.0), jobs, scheduler, {"limit": "250"}, intensity={0: 280, 1800: 90}
    )
    assert column(result, "starting_time") == [1800, 0]
    assert result.summary.options["idle_timeout"] == 300


@pytest.mark.parametrize("stem", ["fcfs", "easy", "easyShutdown", "greenWindow", "greenWindowShutdown"])
def test_a_policy_decides_the_same_through_pybatsim(stem, tmp_path):
    kind = runpy.run_path(str(ROOT / "schedulers" / f"{stem}.py"))[stem[0].upper() + stem[1:]]
    series = tmp_path / "series.csv"
    series.write_text(
        "time,value\n" + "".join(f"{hour * HOUR},{100 + hour * 37 % 24 * 20}\n" for hour in range(200))
    )
    inputs = {**Recording("shutdown").inputs, "intensity": series}
    direct = simulate(**inputs, scheduler=kind.wrapped_policy)
    adapted = simulate(**inputs, scheduler=kind({"platform": inputs["platform"], "intensity": series}))
    pd.testing.assert_frame_equal(adapted.jobs, direct.jobs)
    assert adapted.summary.carbon_grams == pytest.approx(direct.summary.carbon_grams)


@pytest.mark.parametrize(
    ("scheduler", "options", "message"),
    [
        ("eazy", {}, 'no scheduler "eazy"'),
        ("easy", {"max_wait": "1h"}, 'easy has no option "max_wait"'),
        ("green-window", {"maxwait": "1h"}, 'Did you mean "max_wait"'),
        ("green-window", {"max_wait": "soon"}, "not a duration"),
        ("fillerSched+shutdown", {}, "manages its hosts itself"),
        ("nowhere/mine.py", {}, "no such scheduler file"),
    ],
)
def test_a_wrong_name_or_option_is_refused(scheduler, options, message):
    with pytest.raises(InputError, match=message):
        simulate(hosts(), workload(job(1)), scheduler, options)


def test_an_addition_to_a_policy_that_is_already_made_is_not_dropped(tmp_path):
    (tmp_path / "mine.py").write_text("from carbonplug.scheduling.easy import Easy\nMine = Easy()")
    with pytest.raises(InputError, match="already made"):
        simulate(hosts(), workload(job(1)), f"{tmp_path}/mine.py+shutdown")
