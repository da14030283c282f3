"""The ways in which jobs could run, each with the least time, room and power that it takes."""

import math
from typing import NamedTuple

import numpy as np

from carbonplug.cluster.demand import Demands
from carbonplug.model.hostset import HostSet
from carbonplug.model.intensity import Grids, Intensity
from carbonplug.model.modes import OFF, Modes, PowerState
from carbonplug.model.platform import HostType, Platform
from carbonplug.model.power import Curve, Load
from carbonplug.model.profiles import Delay, Homogeneous, Logged, Parallel, Profile
from carbonplug.model.units import Floats, Ints
from carbonplug.model.workload import Job, Request


class Group:
    """Like hosts on one grid. Each draws at least `floor_watts` always, and a plane in its load when on."""

    def __init__(self, kind: HostType, hosts: HostSet, series: Intensity, resting_watts: float) -> None:
        self.kind, self.hosts, self.series = kind, hosts, series
        self.speed = kind.working_speed
        corners = kind.measured.loads if isinstance(kind.measured, Curve) else (1.0,)
        loads = np.array([0.0, 1e-12, *corners])
        self.on_watts, self.load_watts = _line_below(loads, self.watts(loads))
        self.gpu_watts = self._gpu_slack = 0.0
        if kind.gpus and (gpu := kind.gpu_wattage):
            least, self.gpu_watts = _line_below(np.array(gpu.loads), np.array(gpu.draws))
            self._gpu_slack = kind.gpus * (gpu.draws[0] - least)
            self.on_watts -= self._gpu_slack
        self.floor_watts = min(resting_watts, self.on_watts)

    def watts(self, cpu: Floats) -> Floats:
        """With idle GPUs."""
        return self.kind.power(self.kind.working_pstate).watts(
            Load(cpu, np.zeros_like(cpu), np.ones_like(cpu))
        )

    def extra_watts(self, hosts: Floats, load: Floats, gpus: Floats, even: Floats) -> Floats:
        """The least draw above the floor. `even` is each host's load where that is known, else NaN."""
        planar = hosts * self.on_watts + load * self.load_watts
        exact = hosts * (self.watts(np.nan_to_num(even)) - self._gpu_slack)
        return np.where(np.isnan(even), planar, exact) - hosts * self.floor_watts + gpus * self.gpu_watts


def _line_below(loads: Floats, watts: Floats) -> tuple[float, float]:
    """The height at load 0 and the slope of a rising line that no point lies below."""
    least = float(watts.min())
    return least, float(((watts - least)[loads > 0] / loads[loads > 0]).min())


def host_groups(platform: Platform, grids: Grids, can_sleep: bool) -> list[Group] | None:
    """None if a fitted model gives the power, since nothing is known to lie below it."""
    if any(kind.measured and not isinstance(kind.measured, Curve) for kind in platform.types):
        return None
    modes, groups = Modes(platform, grids), []
    for mode, hosts in modes.current.split(modes.everything):
        states = [mode]
        if can_sleep or mode.state is not PowerState.ON:
            ways = (PowerState.SLEEPING, PowerState.SWITCHING_OFF, PowerState.SWITCHING_ON)
            sleeps = [pair for sleep in mode.type.sleep_states for pair in zip(sleep, ways, strict=True)]
            sleeps += [(OFF, PowerState.SLEEPING)] * (mode.type.wattage_off is not None)
            states += [modes.variant(mode, pstate, state) for pstate, state in sleeps]
        groups.append(
            Group(mode.type, hosts, grids.series[mode.grid], min(each.rest_watts for each in states))
        )
    return groups


class Ways(NamedTuple):
    """In each row, all of one job runs in one group, at the pace of one of the platform's speeds.

    A job that is spread over groups is a mixture of its rows at the slowest group's pace.
    """

    job: Ints
    group: Ints
    first: Floats
    last: Floats
    """The earliest and the latest start."""
    seconds: Floats
    hosts: Floats
    watts: Floats
    """Above the floor, over all its hosts."""

    def take(self, rows: np.ndarray) -> "Ways":
        return Ways._make(column[rows] for column in self)

    def by_group(self) -> list[tuple[int, Ints]]:
        return [(group, np.flatnonzero(self.group == group)) for group in np.unique(self.group).tolist()]


class _Work(NamedTuple):
    """What a job does on any platform."""

    seconds: float
    flops: float
    """Those of its slowest executor. A job takes its `seconds` and the time for these."""
    busy_cores: float
    busy_per_host: float = math.nan
    """For whole hosts that it loads alike. Infinite for all their cores."""
    held_cores: float = math.nan
    """If fewer than it asks for."""
    busy_gpus: float = 0.0


def _work(job: Job, profile: Profile, logged_speed: float) -> _Work | None:
    request = job.request
    executors, whole = request.count * (request.cores or 1), request.cores is None
    if isinstance(profile, Logged):
        flops, busy, gpus = profile.seconds * logged_speed, profile.busy_cores, request.count * request.gpus
        gpus_used = gpus if profile.busy_gpus is None else min(gpus, profile.busy_gpus)
        if busy is None:
            return _Work(0.0, flops, executors, math.inf if whole else math.nan, busy_gpus=gpus_used)
        # A policy may shrink the request to what the job uses.
        held = math.nan if whole else min(executors, max(1.0, busy))
        return _Work(0.0, flops, busy if whole else min(busy, executors), math.nan, held, gpus_used)
    if isinstance(profile, Delay):
        return _Work(profile.seconds, 0.0, 0.0, 0.0 if whole else math.nan)
    if isinstance(profile, Homogeneous) and not profile.communicates:
        flops = profile.flops / executors if profile.total else profile.flops
        return _Work(0.0, flops, executors, 1.0 if whole else math.nan)
    if isinstance(profile, Parallel) and not profile.communicates:
        most = max(profile.flops, default=0.0)
        return _Work(0.0, most, sum(profile.flops) / most if most else 0.0)
    return None


def job_ways(
    platform: Platform, groups: list[Group], entries: list[tuple[Job, Profile]], latest_starts: Floats
) -> Ways | None:
    """None if a job's time or load is not known without running it."""
    paces = sorted({group.speed for group in groups})
    works = [_work(job, profile, platform.fastest_speed) for job, profile in entries]
    if None in works or (len(paces) > 1 and any(type(profile) is Parallel for _, profile in entries)):
        return None
    fixed, flops, busy, per_host, held, gpus = np.array(works, float).reshape(-1, len(_Work._fields)).T
    jobs = [job for job, _ in entries]
    first = np.array([job.submit_time for job in jobs])
    limit = np.array([job.walltime if job.walltime and job.killed_at_walltime else math.inf for job in jobs])
    count, cores = np.array([(job.request.count, job.request.cores or 0) for job in jobs], float).T
    needs: dict[tuple[str, bool], int] = {}
    need = [
        needs.setdefault((job.request.partition, used > 0), len(needs))
        for job, used in zip(jobs, gpus, strict=True)
    ]
    demands = Demands(platform, [])
    places = [demands[Request(1, 1, gpus=int(gpu), partition=partition)].eligible for partition, gpu in needs]
    fewest_cores = min(group.kind.cores for group in groups)
    busy = np.where(cores, busy, np.minimum(busy, count * fewest_cores))

    parts = []
    for number, group in enumerate(groups):
        allowed = np.array([(place & group.hosts).size > 0 for place in places])[need]
        hosts = np.where(cores, np.fmin(held, count * cores) / group.kind.cores, count)
        for pace in (pace for pace in paces if pace <= group.speed):
            per_core = pace / group.speed / group.kind.cores
            even = np.minimum(per_host, group.kind.cores) * per_core
            watts = group.extra_watts(hosts, busy * per_core, gpus, even)
            seconds = np.minimum(fixed + flops / pace, limit)
            rows = np.arange(len(jobs)), np.full(len(jobs), number)
            ways = Ways(*rows, first, np.maximum(first, latest_starts), seconds, hosts, watts)
            parts.append(ways.take(allowed & (seconds > 0)))
    return Ways._make(map(np.concatenate, zip(*parts, strict=True)))
