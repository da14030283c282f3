"""The carbon-aware policies and the lower bound, on real logs."""

import sys

import numpy as np
import pandas as pd

from carbonplug.api import Scenario
from carbonplug.study.bound import lower_bound
from tests.benchmarks.conftest import CARBONPLUG

GERMANY = "data/clusters/intensity/electricitymaps/DE-LU_2024_hourly.csv.gz"
GREEN = "green-window+shutdown"


def run(platform, workload, intensity, scheduler, folder):
    return (
        "run",
        "-p",
        platform,
        "-w",
        workload,
        "--intensity",
        intensity,
        "--scheduler",
        scheduler,
        "-e",
        folder / "out",
    )


def kth(shared):
    return shared / "bench/hosts100.xml", shared / "bench/kth.json.gz"


def test_green_window_against_easy(shared, benchmark, process, report, tmp_path):
    """The two take turns, since the machine's speed drifts."""
    runs = [run(*kth(shared), shared / GERMANY, scheduler, tmp_path) for scheduler in (GREEN, "easy")]
    rounds = []
    benchmark.pedantic(lambda: rounds.append([process(CARBONPLUG, *each).seconds for each in runs]), rounds=9)
    ours, easy = np.median(rounds, axis=0)
    report(f"kth, {GREEN}", f"{ours:.1f} s, {ours / easy:.2f} times easy", "3 times", ours <= 3 * easy)


def test_five_minute_steps(shared, command, process, report, tmp_path):
    """The finer series is synthetic: straight lines between the hourly values."""
    hourly = (
        pd.read_csv(shared / GERMANY, index_col=0, parse_dates=True).iloc[:, 4].rename("carbon_intensity")
    )
    hourly.resample("5min").interpolate().to_csv(tmp_path / "fine.csv")
    fine = command(*run(*kth(shared), tmp_path / "fine.csv", GREEN, tmp_path))
    coarse = process(
        sys.executable, "-m", "carbonplug", *run(*kth(shared), shared / GERMANY, GREEN, tmp_path)
    )
    times = fine.seconds / coarse.seconds
    report(f"kth, {GREEN}, 5-minute steps", f"{times:.2f} times hourly steps", "1.5 times", times <= 1.5)


def test_all_of_ricc(shared, command, report, tmp_path):
    inputs = shared / "bench/hosts8192.xml", shared / "data/clusters/swf/RICC-2010-2.swf.gz"
    seconds, megabytes = command(*run(*inputs, shared / GERMANY, GREEN, tmp_path), rounds=1)
    met = seconds <= 90 and megabytes <= 1024
    report(f"all of RICC, {GREEN}", f"{seconds:.0f} s, {megabytes:.0f} MB", "90 s, 1 GB", met)


def test_the_bound_for_a_year(shared, benchmark):
    scenario = Scenario.load(*kth(shared), intensity=shared / GERMANY)
    latest = np.array([job.submit_time for job in scenario.workloads[0].jobs]) + 48 * 3600
    assert benchmark.pedantic(lower_bound, (scenario, latest, latest[-1] + 72 * 3600, True)) > 0
