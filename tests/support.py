"""Small platforms and workloads, built in memory."""

import subprocess
import sys
from pathlib import Path

from carbonplug.model.platform import HostType, Platform, SleepState
from carbonplug.model.power import Wattage
from carbonplug.model.profiles import Homogeneous, Logged
from carbonplug.model.workload import Job, Request, Workload

ROOT = Path(__file__).parents[1]
RECORDINGS = ROOT / "tests" / "recordings"
HOUR = 3600


def host_type(idle=100, busy=200, epsilon=None, speed=1.0, **more):
    wattage = Wattage(idle, idle if epsilon is None else epsilon, busy)
    return HostType(**{"speeds": (speed,), "wattages": (wattage,), "intensity": 360.0, **more})


def sleepy_type(**more):
    """100 W idle and 200 W busy; half speed at 150 W; 10 W asleep; 10 s off at 100 W; 100 s on at 120 W."""
    watts = [(100, 100, 200), (100, 100, 150), (10, 10, 10), (100, 100, 100), (120, 120, 120)]
    return host_type(
        speeds=(1.0, 0.5, 1e-9, 0.1, 0.01),
        wattages=tuple(Wattage(*each) for each in watts),
        sleep_states=(SleepState(2, 3, 4),),
        **more,
    )


def hosts(count=1, kind=None, **more):
    return Platform({kind or host_type(**more): [f"h{number:06}" for number in range(count)]})


def mixed_hosts(*kinds):
    """One host for each entry, in that order."""
    names = {}
    for number, kind in enumerate(kinds):
        names.setdefault(kind, []).append(f"h{number:06}")
    return Platform(names)


def job(seconds, at=0, size=1, walltime=None, profile=None, **more):
    """A Batsim job that takes `seconds` on hosts of speed 1."""
    return Job("", at, Request(size), walltime, **more), profile or Homogeneous(seconds, name="p")


def logged(seconds, at=0, request=None, walltime=None, busy_cores=None, **more):
    """A job from a log, which asks for cores."""
    entry = Job("", at, request or Request(1, cores=1), walltime, killed_at_walltime=False, **more)
    return entry, Logged(seconds, busy_cores)


def workload(*entries):
    """Jobs are named 0, 1, ... in order of submission."""
    entries = sorted(entries, key=lambda entry: entry[0].submit_time)
    for number, (entry, _) in enumerate(entries):
        entry.id = str(number)
    profiles = [profile for _, profile in entries]
    descriptions = {profile.name: {"type": "delay", "delay": 1} for profile in profiles}
    return Workload([entry for entry, _ in entries], profiles, descriptions=descriptions)


def column(result, name):
    """A column of the jobs table, in the order of `workload`."""
    return result.jobs.sort_values("job_id", key=lambda ids: ids.astype(int))[name].tolist()


def cli(*arguments, **more):
    command = [sys.executable, "-m", "carbonplug", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **more)
