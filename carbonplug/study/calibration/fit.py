"""Fits one host, and one job for each group of runs."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.files import PathLike, at_home, read_file, write_files
from carbonplug.formats.power.load_sweep import Sweep, read_sweep
from carbonplug.model.power import Load, Wattage
from carbonplug.model.units import JOULES_PER_KWH
from carbonplug.study.calibration import inputs
from carbonplug.study.calibration.inputs import CalibratedJob
from carbonplug.study.calibration.runs import ESTIMATED, Measurements, Paths, as_list, read_measurements
from carbonplug.study.text import text_table

MAX_CORES = 100_000
_NOMINAL_SPEED = 1e9
_MISFIT = 0.01
_MARK = "Fitted by carbonplug calibrate, which replaces these files if they still have the checksum below."
_SEAL = b"<!-- sha256 "


def _sealed(platform: bytes, workload: bytes) -> bytes:
    return b"%b%b%b -->\n" % (platform, _SEAL, sha256(platform + workload).hexdigest().encode())


class _Group(NamedTuple):
    seconds: float
    """The mean of its runs."""
    watts: float


@dataclass(frozen=True, repr=False)
class Calibration:
    cores: int
    speed: float
    """Flop/s of one core."""
    wattage: Wattage
    grams_per_kwh: float | None
    jobs: list[CalibratedJob]
    measurements: Measurements | None
    notes: list[str]

    def files(self) -> dict[str, bytes]:
        """`platform.xml`, and with any runs `workload.json` and its traces."""
        properties = {} if self.grams_per_kwh is None else {"carbon_intensity": f"{self.grams_per_kwh:.12g}"}
        if runs := self.measurements:
            properties[inputs.ENERGY_PROPERTY] = runs.energy
            properties[inputs.MACHINE_PROPERTY] = runs.machine
            properties[inputs.FILES_PROPERTY] = " ".join(source.sha256 for source in runs.sources)
        comments = [_MARK, *([ESTIMATED] if runs and runs.estimated else [])]
        platform = inputs.platform_file(self.cores, self.speed, self.wattage, properties, comments)
        workload = inputs.workload_files(self.jobs, self.cores, self.speed) if self.jobs else {}
        return {"platform.xml": _sealed(platform, workload.get("workload.json", b"")), **workload}

    def save(self, folder: PathLike) -> list[Path]:
        files = {at_home(folder) / name: [data] for name, data in self.files().items()}
        platform, workload = (
            read_file(path).data if path.is_file() else b""
            for path in (at_home(folder) / name for name in ("platform.xml", "workload.json"))
        )
        body = platform.rpartition(_SEAL)[0]
        is_as_written = platform == _sealed(body, workload) or (
            not self.jobs and platform == _sealed(body, b"")
        )
        if any(map(Path.exists, files)) and not is_as_written:
            raise InputError(
                f"{folder}: holds a platform or workload of your own, or one that may hold your edits. "
                "Choose another folder, or remove them."
            )
        write_files(files)
        return list(files)

    def __repr__(self) -> str:
        idle, _, busy = self.wattage
        grid = "" if self.grams_per_kwh is None else f", at {self.grams_per_kwh:.6g} g/kWh"
        lines = [
            f"One host of {self.cores} x {self.speed / 1e9:.4g} Gflop/s: "
            f"{idle:,.2f} W idle and {busy:,.2f} W at full load{grid}"
        ]
        if runs := self.measurements:
            groups = _groups(runs)
            rows = [
                (
                    name,
                    len(runs.groups[name]),
                    f"{seconds:,.2f}",
                    f"{groups[name].watts:,.2f}",
                    f"{busy / self.cores:.1%}",
                )
                for name, seconds, busy in self.jobs
            ]
            lines += ["", text_table(("Job", "Runs", "Mean s", f"Mean W ({runs.energy})", "Load"), rows)]
        return "\n".join([*lines, "", *self.notes]).rstrip()


def calibrate(
    emissions: Paths = (),
    *,
    group: str | None = None,
    energy: str | None = None,
    machine: str | None = None,
    idle: str | None = None,
    loads: Mapping[str, float] | None = None,
    sweeps: Paths = (),
    flops: Mapping[str, float] | float | None = None,
    cores: int | None = None,
    intensity: float | None = None,
) -> Calibration:
    """Fit a platform and a workload to CodeCarbon's runs, to load sweeps, or to both.

    The arguments are those of `carbonplug calibrate`; docs/validation.md describes them.
    """
    if not as_list(emissions) and not as_list(sweeps):
        raise InputError("there is nothing to fit. Give CodeCarbon's emissions.csv files, or --sweep FILE.")
    runs = read_measurements(emissions, group=group, energy=energy, machine=machine) if emissions else None
    swept = [read_sweep(read_file(path)) for path in as_list(sweeps)]
    groups = _groups(runs) if runs else {}
    notes = runs.notes() if runs else []

    if idle is None:
        idle = next((name for name in groups if name.lower() == "idle"), None)
    known = {**({} if idle is None else {idle: 0.0}), **(loads or {})}
    _check_given(known, groups, "--idle or --load", 0, 1)
    if swept and runs and runs.energy != "cpu":
        notes.append(f"The sweep must be of {runs.energy} power too. Those of RAPL are of the CPU alone.")
    wattage = _wattage(groups, known, swept, notes)
    cores = _cores(runs, swept) if cores is None else cores
    if not 1 <= cores <= MAX_CORES:
        raise InputError(f"a host cannot have {cores:,} cores. Give --cores from 1 to {MAX_CORES:,}.")
    jobs = _jobs(groups, known, wattage, cores, notes)

    if intensity is not None and not 0 <= intensity < math.inf:
        raise InputError(f"--intensity is {intensity:g}. Give grams per kWh, 0 or more.")
    if intensity is None and runs:
        intensity = (
            JOULES_PER_KWH * sum(run.grams for run in runs.runs) / sum(run.joules for run in runs.runs)
        )
    return Calibration(cores, _speed(jobs, flops, notes), wattage, intensity, jobs, runs, notes)


def fit_line(sweeps: Sequence[Sweep]) -> Wattage:
    """The least-squares line through all points, which gives `idle` too.

    At low loads, real workflows drew more than the sweep's stressor did. The line lies above the curve there,
    and was nearer to them: docs/validation.md has the figures.
    """
    loads, watts = (np.concatenate([sweep[column] for sweep in sweeps]) for column in (0, 1))
    if np.ptp(loads) < 0.05:
        raise InputError("a line needs two loads that differ. Give --idle, another --load or a --sweep.")
    slope, intercept = np.polyfit(loads, watts, 1).tolist()
    if intercept < 0:
        slope, intercept = float(loads @ watts / (loads @ loads)), 0.0
    if slope < -1e-9 * intercept:
        raise InputError("power falls as the load rises. Check --idle, --load and the sweep's columns.")
    return Wattage(intercept, intercept, intercept + max(slope, 0.0))


def _groups(runs: Measurements) -> dict[str, _Group]:
    groups = {}
    for name, members in runs.groups.items():
        seconds = sum(run.seconds for run in members)
        groups[name] = _Group(seconds / len(members), sum(run.joules for run in members) / seconds)
    return groups


def _check_given(
    given: Mapping[str, float], names: Mapping[str, object], option: str, low: float, high: float
) -> None:
    for name, value in given.items():
        if name not in names:
            known = ", ".join(list(names)[:20]) or "none"
            raise InputError(f'{option} names "{name}", which is no group. The groups are: {known}.')
        if not low <= value <= high:
            raise InputError(f'{option} gives {value:g} for "{name}". Give {low:g} to {high:g}.')


def _wattage(
    groups: dict[str, _Group], known: dict[str, float], swept: list[Sweep], notes: list[str]
) -> Wattage:
    idle = [groups[name].watts for name, load in known.items() if load == 0]
    if swept or any(known.values()):
        points = Sweep(np.array(list(known.values())), np.array([groups[name].watts for name in known]))
        line = fit_line([*swept, points])
        if idle:
            return line._replace(idle=float(np.mean(idle)))
        if rest := [watts for sweep in swept for watts in sweep.watts[sweep.loads == 0]]:
            notes.append(
                f"The wattages are the least-squares line through a sweep that read {np.mean(rest):,.2f} W "
                "at rest. If hosts will stand empty for long, put that first in wattage_per_state."
            )
        return line
    least, most = (pick(groups, key=lambda name: groups[name].watts) for pick in (min, max))
    low = idle[0] if idle else groups[least].watts
    if not idle:
        notes.append(
            f'No group is named idle, so the lowest draw ("{least}") stands for an idle host. '
            "If it was not idle, idle time will be priced too high: add idle runs, and name them with --idle."
        )
    elif groups[least].watts < low:
        notes.append(f'"{least}" drew less than the idle runs. Check --idle.')
    if len(groups) > 1:
        notes.append(
            f'The highest draw ("{most}") is taken as full load. --load NAME=SHARE gives known loads.'
        )
    return Wattage(low, low, groups[most].watts)


def _cores(runs: Measurements | None, swept: list[Sweep]) -> int:
    counts = [run.reading.threads for run in runs.runs if run.reading.threads >= 1] if runs else []
    counts = counts or [sweep.threads for sweep in swept if sweep.threads] or [1]
    return int(Counter(counts).most_common(1)[0][0])


def _jobs(
    groups: dict[str, _Group], known: dict[str, float], wattage: Wattage, cores: int, notes: list[str]
) -> list[CalibratedJob]:
    """A group of unknown load gets the one at which the host draws what the group drew."""
    corners = [0, 1, cores]  # under one busy core, a job alternates with idling
    draws = np.maximum.accumulate([wattage.watts(Load.of(count / cores))[0] for count in corners])
    jobs = []
    for name, (seconds, watts) in groups.items():
        if name in known:
            busy = known[name] * cores
        else:
            busy = cores if watts >= draws[-1] else float(np.interp(watts, draws, corners))
        drawn = float(np.interp(busy, corners, draws))
        if abs(drawn - watts) > _MISFIT * watts:
            notes.append(f'"{name}" drew {watts:,.2f} W, but its job draws {drawn:,.2f} W on this host.')
        jobs.append(CalibratedJob(name, seconds, busy))
    return jobs


def _speed(jobs: list[CalibratedJob], flops: Mapping[str, float] | float | None, notes: list[str]) -> float:
    """FLOP over busy core-seconds. Each job's work is then set so that it takes its measured time."""
    work = {job.name: job.seconds * job.busy_cores for job in jobs if job.busy_cores}
    if flops is not None and not isinstance(flops, Mapping):
        if len(work) != 1:
            raise InputError(
                f"{len(work)} groups compute, so --flops needs a name, as in --flops train=182e9."
            )
        flops = dict.fromkeys(work, flops)
    if not flops:
        notes.append("Without --flops, the speed is nominal. Times and energy do not depend on it.")
        return _NOMINAL_SPEED
    _check_given(flops, {job.name: job for job in jobs}, "--flops", 1, 1e30)
    if resting := [name for name in flops if name not in work]:
        raise InputError(
            f'--flops names "{resting[0]}", which stands for the idle host. Give --idle or --load.'
        )
    if len(flops) > 1:
        each = ", ".join(f"{name} {count / work[name] / 1e9:.4g}" for name, count in flops.items())
        notes.append(
            f"Gflop/s per core: {each}. The host has their mean, and each job's work is scaled to it."
        )
    return sum(flops.values()) / sum(work[name] for name in flops)
