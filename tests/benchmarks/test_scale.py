"""Whole runs, with all traces written, on many jobs, many hosts and deep queues."""

import json
import sys

import pytest

from carbonplug.example_files import INTENSITY
from tests.benchmarks import synthetic_logs as synthetic

SCHEDULERS = pytest.mark.parametrize("scheduler", ["easy", "easy+shutdown"])


def run(platform, log, scheduler, folder):
    return "run", "-p", platform, "-w", log, "--scheduler", scheduler, "-e", folder / "out"


def summary(folder):
    return json.loads((folder / "out_summary.json").read_text())


@pytest.fixture
def within(command, report):
    def measure(what, arguments, seconds, megabytes):
        used = command(*arguments, rounds=1)
        met = used.seconds <= seconds and used.megabytes <= megabytes
        report(what, f"{used.seconds:.1f} s, {used.megabytes:.0f} MB", f"{seconds} s, {megabytes} MB", met)

    return measure


@pytest.fixture
def tenfold(command, process, report):
    def measure(what, small, large, limit):
        base = sorted(process(sys.executable, "-m", "carbonplug", *small) for _ in range(3))[1]
        used = command(*large)
        time, memory = used.seconds / base.seconds, used.megabytes / base.megabytes
        report(
            what, f"{time:.1f}x time, {memory:.1f}x memory", f"{limit}x time", time <= limit and memory <= 12
        )

    return measure


@pytest.mark.parametrize(("scheduler", "seconds"), [("easy", 30), ("easy+shutdown", 90)])
def test_all_of_ricc(scheduler, seconds, shared, within, tmp_path):
    log = shared / "data/clusters/swf/RICC-2010-2.swf.gz"
    within(
        f"RICC, {scheduler}", run(synthetic.platform(tmp_path, 8192), log, scheduler, tmp_path), seconds, 1024
    )
    assert summary(tmp_path)["jobs_completed"] > 440_000


@SCHEDULERS
@pytest.mark.parametrize("cores", [1, 16])
def test_curie(cores, scheduler, shared, within, tmp_path):
    platform, log = (
        synthetic.platform(tmp_path, 93_312 // cores, cores),
        shared / "data/clusters/swf/CEA-Curie-sample.swf.gz",
    )
    within(f"Curie on {cores}-core hosts, {scheduler}", run(platform, log, scheduler, tmp_path), 10, 1024)
    assert summary(tmp_path)["jobs_completed"] > 29_000


@SCHEDULERS
@pytest.mark.parametrize("at_once", [False, True])
def test_ten_times_the_jobs(at_once, scheduler, tenfold, tmp_path):
    platform = synthetic.platform(tmp_path, 128)
    runs = [
        run(platform, synthetic.swf(tmp_path, jobs, 128, at_once), scheduler, tmp_path)
        for jobs in (5000, 50_000)
    ]
    tenfold(f"5,000 to 50,000 jobs{' at once' * at_once}, {scheduler}", *runs, 12)


@SCHEDULERS
def test_ten_times_as_deep_a_queue_for_shared_hosts(scheduler, tenfold, tmp_path):
    platform = synthetic.shared_platform(tmp_path)
    runs = [
        (*run(platform, synthetic.sacct(tmp_path, jobs, 0), scheduler, tmp_path), "--intensity", "300")
        for jobs in (5000, 50_000)
    ]
    tenfold(f"the same on shared hosts, {scheduler}", *runs, 12)


@SCHEDULERS
@pytest.mark.parametrize("cores", [1, 16])
def test_ten_times_the_hosts(cores, scheduler, tenfold, tmp_path):
    """The jobs grow with the platform, so that it stays as busy."""
    runs = [
        run(
            synthetic.platform(tmp_path, hosts, cores),
            synthetic.swf(tmp_path, 20_000, hosts * cores),
            scheduler,
            tmp_path,
        )
        for hosts in (1024, 10_240)
    ]
    tenfold(f"1,024 to 10,240 {cores}-core hosts, {scheduler}", *runs, 1.5)


@pytest.mark.parametrize(("sizing", "seconds_apart"), [("history", 5), ("history", 2.5), ("perfect", 2.5)])
def test_all_three_measures_on_shared_hosts(sizing, seconds_apart, within, tmp_path):
    platform, log = synthetic.shared_platform(tmp_path), synthetic.sacct(tmp_path, 100_000, seconds_apart)
    arguments = (
        *run(platform, log, "traffic-light+right-size+shutdown", tmp_path),
        *("-o", "flag=yellow", "-o", f"sizing={sizing}", "--intensity", INTENSITY, "--repeat-intensity"),
    )
    within(f"100,000 jobs {seconds_apart} s apart, {sizing} sizing", arguments, 15, 500)
    figures = summary(tmp_path)
    assert figures["jobs_completed"] == 100_000 and figures["policy_figures"]["jobs_shrunk"] > 10_000
