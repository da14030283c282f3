"""GPUs, curves and fitted models in a run, against arithmetic on paper."""

import hashlib
import json
import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug import InputError, read_platform, simulate
from carbonplug.model.fitted import FittedModel, FittedPower, Machine, Term
from carbonplug.model.power import Curve, Load
from carbonplug.model.profiles import Homogeneous, Logged
from carbonplug.model.workload import Job, Request
from carbonplug.scheduling.easy import Easy
from tests.accounting.platforms import write_platform
from tests.accounting.test_by_hand import SwitchOff
from tests.support import column, host_type, hosts, workload

SAMPLE = Path(__file__).parent / "samples" / "power_model_v1.json"
LINE = {"wattage_per_state": "100:200"}
SLEEPY = {
    "speed": "1f,0f,0.1f,0.01f",
    "wattage_per_state": "100:200,10:10,110:110,120:120",
    "sleep_pstates": "1:2:3",
}


def gpu_job(seconds=10, cores=1, gpus=1, busy_gpus=None, busy_cores=None, count=1, at=0):
    request = Request(count, cores=cores, gpus=gpus)
    return Job("", at, request, killed_at_walltime=False), Logged(seconds, busy_cores, busy_gpus)


def mean_watts(platform, *jobs):
    return simulate(platform, workload(*jobs), until=10).summary.energy_joules / 10


def fitted(most, terms):
    model = FittedModel(kind="curve", machines={"": Machine(most, 100.0, terms)})
    return FittedPower(model, "")


@pytest.mark.parametrize(
    ("jobs", "watts"),
    [
        ([], 100 + 4 * 50),
        ([gpu_job()], 125 + 3 * 50 + 300),
        ([gpu_job(gpus=2, busy_gpus=0.6)], 125 + 4 * 50 + 0.6 * 250),
        ([gpu_job(cores=4, gpus=4)], 200 + 4 * 300),
        ([(Job("", 0, Request(1, gpus=2)), Homogeneous(10, name="p"))], 125 + 2 * 50 + 2 * 300),
    ],
)
def test_gpus_draw_beside_the_cores(tmp_path, jobs, watts):
    platform = write_platform(tmp_path, **LINE, gpus=4, zone={"gpu_wattage": "50:300"})
    assert mean_watts(platform, *jobs) == pytest.approx(watts)


def test_a_job_loads_the_gpus_of_each_host_by_its_units_there(tmp_path):
    platform = write_platform(tmp_path, count=2, wattage_per_state="0:0", gpus=4, gpu_wattage="0:100")
    result = simulate(platform, workload(gpu_job(count=5)))
    assert sorted(result.hosts.energy_joules) == pytest.approx([1000, 4000])


def test_the_job_that_loads_the_gpu_pays_for_it(tmp_path):
    platform = write_platform(tmp_path, **LINE, gpus=1, gpu_wattage="20:320")
    result = simulate(platform, workload(gpu_job(), gpu_job(gpus=0)))
    assert column(result, "attributed_energy") == pytest.approx([10 * (30 + 25 + 300), 10 * (30 + 25)], 1e-4)


def test_a_gpu_without_wattage_is_refused_only_if_a_job_loads_it(tmp_path):
    platform = write_platform(tmp_path, **LINE, gpus=1)
    assert mean_watts(platform, gpu_job(gpus=0)) == 125
    with pytest.raises(InputError, match=r"platform.xml:\d+: .* no gpu_wattage"):
        mean_watts(platform, gpu_job())
    assert mean_watts(write_platform(tmp_path, **LINE, gpus=1, gpu_wattage="0:0"), gpu_job()) == 125


@pytest.mark.parametrize(
    "model", [{}, {"wattage_curve": "0:70,1:90"}, {"power_model": SAMPLE, "power_model_host": "n0"}]
)
def test_gpus_idle_through_a_switch_and_draw_nothing_asleep(tmp_path, model):
    platform = write_platform(tmp_path, **SLEEPY, **model, gpus=2, gpu_wattage="50:300")
    result = simulate(platform, workload(), SwitchOff, {"pstate": 1}, until=30)
    assert result.summary.energy_joules == pytest.approx(10 * (110 + 100) + 20 * 10)


@pytest.mark.parametrize("curve", ["0%:80, 50%:180, 100%:200", "0:80,0.5:180,1:200", "curve.csv"])
def test_a_curve_is_straight_between_its_points(tmp_path, curve):
    (tmp_path / "curve.csv").write_text("Load (%);Power (kW)\n100;0,2\n50;0,17\n0;0,08\n50;0,19\n")
    platform = write_platform(tmp_path, wattage_curve=curve)
    drawn = [mean_watts(platform, *[gpu_job(gpus=0) for _ in range(jobs)]) for jobs in range(5)]
    assert drawn == pytest.approx([80, 130, 180, 190, 200])


def test_a_stored_model_of_format_1_gives_each_host_its_draw(tmp_path):
    platform = write_platform(tmp_path, count=2, power_model=SAMPLE, gpus=2, gpu_wattage="5:15")
    first, second = (kind.power(0) for kind in read_platform(platform).types)
    assert first.watts(Load.of()) == 90 + 10
    assert first.watts(Load.of(0.5, 0.5, 3)) == 90 + 8 + 10 + 50 + 400 * 0.25  # it includes the GPUs
    assert second.watts(Load.of(0.5, 0.5, 3)) == 40 + 10 + 100 + 2 * 10  # it never saw them
    result = simulate(platform, workload(), until=1)
    assert result.hosts.energy_joules.tolist() == [100, 110]
    hashes = [each.sha256 for each in result.summary.inputs if each.role == "power"]
    assert hashes == [hashlib.sha256(SAMPLE.read_bytes()).hexdigest()]


def test_an_empty_property_cancels_an_inherited_model(tmp_path):
    assert mean_watts(write_platform(tmp_path, **LINE, zone={"wattage_curve": "0:7,1:9"})) == 7
    assert (
        mean_watts(write_platform(tmp_path, **LINE, power_model="", zone={"wattage_curve": "0:7,1:9"})) == 100
    )


@pytest.mark.parametrize("cores", [1, 4])
def test_the_run_time_of_gpu_jobs_is_integrated_and_survives_readings_and_changes_of_speed(cores):
    model = fitted({"gpu": 1, "gpu_seconds": 1000}, {"gpu_seconds": Term([0, 10_000], [0, 10_000])})
    two_speeds = {"speeds": (1.0, 1.0), "wattages": host_type().wattages * 2}
    platform = hosts(2, cores=4, gpus=1, measured=model, **two_speeds)
    readings = {}

    class Meddler(Easy):
        def decide(self):
            super().decide()
            readings[self.cluster.now] = self.cluster.carbon_grams()
            if self.cluster.now == 0:
                self.cluster.wake_at(290)
            if self.cluster.now == 290:
                self.cluster.set_pstate(self.cluster.modes.everything, 1)
                self.cluster.set_pstate(self.cluster.modes.everything, 0)

    result = simulate(platform, workload(gpu_job(3000, cores, count=2, at=50)), Meddler)
    exact = 2 * (100 * 3000 + 1000**2 / 2 + 1000 * 2000)
    assert result.summary.energy_joules == pytest.approx(exact + 2 * 100 * 50, rel=0.005)
    assert readings[290] == pytest.approx(2 * (100 * 290 + 240**2 / 2) / 1e4)
    assert readings[3050] == pytest.approx(result.summary.carbon_grams)
    assert result.hosts.computing_seconds.tolist() == [3000, 3000]


draws = st.lists(st.floats(0, 500), min_size=3, max_size=3).map(tuple)
curves = draws.map(lambda watts: Curve((0.0, 0.3, 1.0), watts))
models = draws.map(
    lambda watts: fitted(
        {"cpu": 1, "jobs": 4, "gpu_seconds": 200},
        {name: Term([0, 0.3, 1], list(watts)) for name in ("cpu", "jobs")},
    )
)
entries = st.builds(
    gpu_job,
    st.integers(1, 300),
    st.integers(1, 4),
    st.integers(0, 2),
    st.none() | st.floats(0, 1),
    st.none() | st.floats(0, 1),
    at=st.integers(0, 200),
)


@given(curves | models, curves, st.lists(entries, min_size=1, max_size=6))
def test_under_any_model_charges_are_not_negative_and_add_up(model, gpu, jobs):
    platform, jobs = hosts(cores=4, gpus=2, measured=model, gpu_wattage=gpu), workload(*jobs)
    result = simulate(platform, jobs)
    power, total, unallocated = platform.types[0].power(0), 0.0, 0.0
    idle = power.watts(Load.of())[0]
    for second in range(math.ceil(result.summary.span_seconds)):
        present = [job for job in result.outcome.jobs if job.start_time <= second < job.finish_time]
        cores = gpus = 0.0
        for job in present:
            profile = jobs.profiles[job.index]
            cores += job.request.cores if profile.busy_cores is None else profile.busy_cores
            gpus += job.request.gpus if profile.busy_gpus is None else profile.busy_gpus
        watts = power.watts(Load.of(cores / 4, gpus / 2, len(present)))[0]
        total += watts
        unallocated += min(watts, idle) * (1 - sum(job.request.cores for job in present) / 4)
    assert result.summary.energy_joules == pytest.approx(total, abs=1e-3)
    assert result.jobs.attributed_energy.sum() == pytest.approx(total - unallocated, abs=1e-3)
    assert np.all(result.jobs[["attributed_energy", "carbon_emission"]] >= 0)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"wattage_curve": "0:80, 50:180, 100:200"}, "rise from 0% to 100%"),
        ({"wattage_curve": "0%:80, 100%:-3"}, '"-3" in wattage_curve'),
        ({"wattage_curve": "absent.csv"}, "absent.csv: cannot be read"),
        ({"wattage_curve": "0:1,1:2", "power_model": SAMPLE}, "Keep one"),
        ({"wattage_curve": "0:1,1:2", "speed": "1f,2f"}, "Add wattage_per_state"),
        ({"gpus": 1, "gpu_wattage": "300"}, '"idle:busy"'),
        ({"power_model": SAMPLE, "count": 3}, 'knows the hosts n0, n1 but not "n2"'),
        ({"power_model": "platform.xml"}, "not valid JSON"),
    ],
)
def test_bad_properties(tmp_path, properties, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_platform(write_platform(tmp_path, **properties))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "is not a power model"),
        ({"format_version": 2}, "Upgrade carbonplug"),
        ({"machines": {}}, "damaged"),
        ({"layers": [{"weights": [[1]], "bias": [0]}]}, "do not fit together"),
        ({"machines": {"": {"most": {"fans": 1}}}}, "the features are"),
        ({"machines": {"": {"most": {}, "terms": {"cpu": {"at": [1, 0], "watts": [0, 1]}}}}}, "rising"),
    ],
)
def test_bad_model_files(tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(json.loads(SAMPLE.read_text()) | change))
    with pytest.raises(InputError, match=f"model.json: .*{message}"):
        read_platform(write_platform(tmp_path, power_model="model.json"))


@pytest.mark.parametrize(
    ("properties", "spared"), [(LINE, "model.fitted"), ({"power_model": SAMPLE}, "study")]
)
def test_a_run_imports_no_more_than_its_model_needs(tmp_path, properties, spared):
    code = (
        "import sys, carbonplug; from carbonplug.model.workload import Workload;"
        "carbonplug.simulate(sys.argv[1], Workload([], []), until=1); print(*sys.modules)"
    )
    command = [sys.executable, "-c", code, write_platform(tmp_path, **properties)]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy", "sklearn", "pandas", f"carbonplug.{spared}"} & set(modules)
