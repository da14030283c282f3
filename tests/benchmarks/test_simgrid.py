"""The SimGrid engine, running every job, against Batsim 4.2.1 with pybatsim."""

import shutil

from tests.benchmarks.test_batsim import STATED, batsim


def test_kth_on_simgrid(shared, command, process, report, tmp_path):
    platform, workload = shared / "bench" / "hosts100.xml", shared / "bench" / "kth.json.gz"
    ours = command("run", "-p", platform, "-w", workload, "--engine", "simgrid", "-e", tmp_path / "out")
    timed = shutil.which("batsim")
    seconds, _ = (
        batsim(process, platform, workload, "easyBackfill", tmp_path)
        if timed
        else STATED["kth", "easyBackfill"]
    )
    what = f"kth, easy on SimGrid, Batsim {'as timed now' if timed else 'as stated'}"
    ratio = seconds / ours.seconds
    report(what, f"{ours.seconds:.2f} s against {seconds:.1f} s: {ratio:.1f}x", "2x", ratio >= 2)
