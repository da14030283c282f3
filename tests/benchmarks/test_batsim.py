"""Whole runs, with all traces written, against Batsim 4.2.1 on the same inputs."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Batsim's seconds and megabytes on the project's two-core machine, for when it is not on PATH.
STATED = {
    ("kth", "easy"): (23.8, 205),
    ("nasa", "easy"): (15.6, 146),
    ("ricc5k", "easy"): (43.8, 184),
    ("kth", "easyBackfill"): (32.5, 203),
}


def batsim(process, platform, workload, scheduler, folder):
    """Batsim with batsched's C++ EASY, or with pybatsim."""
    plain, socket = folder / "workload.json", f"ipc://{folder}/socket"
    plain.write_bytes(gzip.decompress(workload.read_bytes()))
    peer = ["batsched", "-v", "easy_bf_fast", "--verbosity", "silent"]
    if scheduler != "easy":
        peer = [Path(sys.executable).with_name("pybatsim"), scheduler]
    with subprocess.Popen([*peer, "-s", socket], stdout=subprocess.DEVNULL) as running:
        try:
            flags = ("-E", "-q", "--disable-schedule-tracing", "-s", socket, "-e", folder / "batsim")
            return process("batsim", "-p", platform, "-w", plain, *flags)
        finally:
            running.kill()


@pytest.mark.parametrize(
    ("name", "hosts", "scheduler", "times"),
    [
        ("kth", 100, "easy", 20),
        ("nasa", 128, "easy", 20),
        ("ricc5k", 8192, "easy", 100),
        ("kth", 100, "easyBackfill", 4),
    ],
)
def test_against_batsim(name, hosts, scheduler, times, shared, command, process, report, tmp_path):
    platform, workload = shared / "bench" / f"hosts{hosts}.xml", shared / "bench" / f"{name}.json.gz"
    ours = command(
        "run", "-p", platform, "-w", workload, "--scheduler", scheduler, "-e", tmp_path / "out", rounds=5
    )
    timed = shutil.which("batsim") and shutil.which("batsched")
    seconds, megabytes = (
        batsim(process, platform, workload, scheduler, tmp_path) if timed else STATED[name, scheduler]
    )
    what = f"{name}, {scheduler}, Batsim {'as timed now' if timed else 'as stated'}"
    ratio = seconds / ours.seconds
    report(what, f"{ours.seconds:.2f} s against {seconds:.1f} s: {ratio:.1f}x", f"{times}x", ratio >= times)
    report("", f"{ours.megabytes:.0f} MB against {megabytes:.0f} MB", "no more", ours.megabytes <= megabytes)


def test_help(command, report):
    seconds = command("--help", rounds=5).seconds
    report("carbonplug --help", f"{seconds:.2f} s", "0.3 s", seconds <= 0.3)
