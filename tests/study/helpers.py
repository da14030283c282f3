"""Files and processes for the tests of compare and sweep."""

import json
import time
from pathlib import Path

import psutil

HEAD = 'platform = "platform.xml"\nworkload = "jobs.json"\n'
PLATFORM = """<?xml version='1.0'?>
<platform version="4.1"><zone id="world" routing="Full">
  <host id="a" speed="1f"><prop id="wattage_per_state" value="100:100:1000"/></host>
</zone></platform>
"""

# Holds every job for `delay` seconds. It logs each run, and stands still while the file `gate` exists.
DELAY = """
import os, pathlib, time
from carbonplug import Policy

class Delay(Policy):
    def __init__(self, delay: float = 0):
        self.delay = delay

    def begin(self):
        gate = pathlib.Path("gate")
        with open("runs.log", "a") as log:
            print(self.delay, os.getpid(), os.getppid(), file=log)
        while gate.exists() and float(gate.read_text()) == self.delay:
            time.sleep(0.02)
        if self.delay == 13:
            raise ValueError("an unlucky delay")
        if self.delay == 14:
            os._exit(3)

    def submitted(self, job):
        self.cluster.wake_at(job.submit_time + self.delay)

    def decide(self):
        for job in list(self.cluster.waiting):
            if self.cluster.now >= job.submit_time + self.delay and self.cluster.fits(job):
                self.cluster.start(job)
"""


def write_inputs(hours=1):
    """One host of 100 W idle and 1 kW busy, one job, and a grid that drops from 300 to 100 after an hour."""
    job = {"id": 1, "subtime": 0, "res": 1, "profile": "p"}
    profile = {"type": "parallel_homogeneous", "cpu": 3600 * hours, "com": 0}
    Path("jobs.json").write_text(json.dumps({"nb_res": 1, "jobs": [job], "profiles": {"p": profile}}))
    Path("platform.xml").write_text(PLATFORM)
    Path("grid.csv").write_text("time,carbon_intensity\n0,300\n3600,100\n")
    Path("delay.py").write_text(DELAY)


def write_study(delays, more="", schedulers='"delay.py"'):
    write_inputs()
    grid = f'intensity = "grid.csv"\nscheduler = [{schedulers}]\n{more}\n[options]\ndelay = {delays}\n'
    Path("study.toml").write_text(HEAD + grid)


def logged_runs():
    """The delay, process and parent process of each run of delay.py so far."""
    lines = Path("runs.log").read_text().splitlines() if Path("runs.log").exists() else []
    return [(float(delay), int(pid), int(parent)) for delay, pid, parent in map(str.split, lines)]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def run_at_gate(delay):
    return wait_for(lambda: next((run for run in logged_runs() if run[0] == delay), None))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
