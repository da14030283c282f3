"""The energy and carbon of a log as it really ran, by user, project, day or job."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from carbonplug.accounting.arrays import sum_by
from carbonplug.api import rare_collections
from carbonplug.errors import InputError
from carbonplug.formats.csv_writer import Column, Table, csv_chunks
from carbonplug.formats.files import PathLike, check_not_input, split_choice, write_files
from carbonplug.formats.grid.grids import IntensitySpec, check_coverage
from carbonplug.formats.times import format_date
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import Logged
from carbonplug.model.units import DAY, HOUR, Floats, Ints
from carbonplug.model.workload import Workload
from carbonplug.scenario import Scenario
from carbonplug.study.usage.replay import Pieces, Priced, Replay

if TYPE_CHECKING:
    import pandas as pd

GROUPINGS = ("user", "project", "day", "job")
MAX_DAYS = 36_525
_GIB = 2.0**30


def usage(
    platform: PathLike | Platform,
    log: PathLike | Workload,
    *,
    intensity: IntensitySpec = None,
    start: str | datetime | date | None = None,
    timezone: str | None = None,
    repeat_intensity: bool = False,
    user: str | None = None,
    project: str | None = None,
    days: int | None = None,
) -> Usage:
    """Price every job at its logged time and on its logged nodes.

    `user`, `project` and the log's last `days` choose what is reported. All jobs still share the hosts.
    """
    if days is not None and days < 1:
        raise InputError(f"--days is {days}. Give 1 or more.")
    calendar: dict[str, Any] = {"start": start, "timezone": timezone, "repeat_intensity": repeat_intensity}
    with rare_collections():
        return Usage(Scenario.load(platform, log, intensity=intensity, **calendar), user, project, days)


class Usage:
    """`notes` count the rows that were left out, and the jobs for which something had to be assumed."""

    def __init__(self, scenario: Scenario, user: str | None, project: str | None, days: int | None) -> None:
        (log,), grids = scenario.workloads, scenario.grids
        self._scenario, self._jobs = scenario, log.jobs
        self._name = log.sources[0].path if log.sources else log.name
        runs = [run for run in log.profiles if isinstance(run, Logged)]
        if not runs or len(runs) < len(log.jobs):
            raise InputError(
                f"{self._name}: is not a job log, so nothing says how it really ran. Give an SWF, sacct or "
                "condor_history file, or simulate this one with carbonplug run."
            )
        chosen = self._having("user", user) & self._having("project", project)
        replay = Replay(scenario.platform, grids, log.jobs, runs)
        self._starts = np.array([stay.start for stay in replay.stays])
        end = max(stay.end for stay in replay.stays)
        if end > MAX_DAYS * DAY:
            raise InputError(f"{self._name}: spans more than {MAX_DAYS:,} days, the limit. Check its dates.")
        check_coverage(grids, end)
        used, own = (each and each.timestamp() for each in (grids.start, log.start))
        is_moved = not scenario.settings["start"] and used != own  # to dates that the intensity has
        self._origin = log.start if is_moved else grids.start
        self._days, midnights = _calendar(self._origin, end)

        pieces = Pieces.of(replay.stays, midnights)
        priced = _price(replay, pieces, scenario.platform)
        held = np.array([stay.cores for stay in replay.stays], float)
        figures = _figures(log, runs, held, pieces, priced, replay.price(pieces, idle=True))
        kept = chosen[pieces.job] & (pieces.day > pieces.day.max() - (days or MAX_DAYS + 2))
        self._job, self._day = pieces.job[kept], pieces.day[kept]
        first = (np.diff(self._job, prepend=-1) != 0).astype(float)
        self._figures = {"jobs": first} | {name: column[kept] for name, column in figures.items()}
        self._seconds = np.array([run.seconds for run in runs])

        self.jobs = int(first.sum())
        self.energy_joules = float(self._figures["energy_joules"].sum())
        self.carbon_grams = float(self._figures["carbon_grams"].sum())
        self.footprint = {name: float(self._figures[name].sum()) for name in priced.footprint}
        """The jobs' overhead, embodied carbon and water, as far as the platform gives them."""
        self.unallocated_energy_joules, self.unallocated_carbon_grams = priced.unallocated
        """What the platform's other cores draw over the whole log, if no host is ever off."""
        self.is_whole_log = (user, project, days) == (None, None, None)
        self.skipped = log.skipped
        self.assumed = +(log.assumed + replay.assumed + _unmeasured(log, runs))
        self.notes = [
            *(f"{count:,} of {len(runs):,} jobs {what}." for what, count in self.assumed.items()),
            *(f"Rows left out ({reason}): {count:,}." for reason, count in log.skipped.items()),
        ]
        if grids.start and is_moved:
            self.notes.insert(
                0,
                f"The intensity does not cover the log's dates, so carbon is that of a log that starts on "
                f"{format_date(grids.start)}. Give a series for its own dates.",
            )

    def table(self, by: str = "user") -> Table:
        """Users and projects in order of carbon, days in order, and jobs from the latest start back."""
        if by not in GROUPINGS:
            raise InputError(f'usage cannot be shown by "{by}". Choose from {", ".join(GROUPINGS)}.')
        if by in ("user", "project"):
            names, of_job = np.unique(
                np.array([getattr(job, by) for job in self._jobs], object), return_inverse=True
            )
            keys, row = np.unique(of_job[self._job], return_inverse=True)
        else:
            keys, row = np.unique(self._day if by == "day" else self._job, return_inverse=True)
        sums = {name: sum_by(row, column) for name, column in self._figures.items()}
        rank = keys if by == "day" else -self._starts[keys] if by == "job" else -sums["carbon_grams"]
        order = np.argsort(rank, kind="stable")
        if by == "job":
            labels = self._about(keys[order])
        else:
            labels = {by: [(self._days if by == "day" else names)[key] for key in keys[order].tolist()]}
        columns = {name: column[order] for name, column in sums.items()}
        return {**labels, **columns, "jobs": columns["jobs"].astype(np.int64)}

    def frame(self, by: str = "user") -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(dict(self.table(by)))

    def save(self, path: PathLike, by: str = "user") -> None:
        inputs = (split_choice(source.path)[0] for each in self._scenario.sources.values() for source in each)
        check_not_input(path, *inputs)
        write_files({Path(path): csv_chunks(self.table(by))})

    def _having(self, label: str, value: str | None) -> np.ndarray:
        known = np.array([getattr(job, label) for job in self._jobs], object)
        having: np.ndarray = np.ones(len(known), bool) if value is None else known == str(value)
        if not having.any():
            names = [name for name, _ in Counter(known.tolist()).most_common(5) if name]
            mend = (
                f"Choose one of its own, such as {', '.join(names)}."
                if names
                else f"Export it with each {label}."
            )
            raise InputError(f'{self._name}: has no job of the {label} "{value}". {mend}')
        return having

    def _about(self, indexes: Ints) -> dict[str, Column]:
        jobs, origin = [self._jobs[index] for index in indexes.tolist()], self._origin
        starts: Column = self._starts[indexes]
        if origin:
            moments = (self._starts[indexes] + origin.timestamp()).tolist()
            starts = [
                datetime.fromtimestamp(each, origin.tzinfo).isoformat(" ", "seconds") for each in moments
            ]
        return {
            "job": [job.id for job in jobs],
            "user": [job.user for job in jobs],
            "project": [job.project for job in jobs],
            "name": [job.kind for job in jobs],
            "start": starts,
            "run_seconds": self._seconds[indexes],
        }


def _calendar(origin: datetime | None, end: float) -> tuple[list[str], list[float]]:
    """The name of each day from second 0 on, and the second at which it ends."""
    numbers = range(int(end // DAY) + 3)
    if origin is None:
        return [f"day {number + 1}" for number in numbers], [(number + 1) * DAY for number in numbers]
    dates = [origin.date() + timedelta(number) for number in numbers]
    ends = (datetime.combine(day + timedelta(1), time(), origin.tzinfo) for day in dates)
    return [day.isoformat() for day in dates], [moment.timestamp() - origin.timestamp() for moment in ends]


def _price(replay: Replay, pieces: Pieces, platform: Platform) -> Priced:
    priced = replay.price(pieces)
    if not any(kind.measured and kind.measured.ages_for_seconds for kind in platform.types):
        return priced
    # Such a model asks how long a job has run, and would take each piece for a new job.
    whole = replay.price(Pieces.of(replay.stays, ()))
    for column, totals in zip(
        (*priced.cost, *priced.footprint.values()), (*whole.cost, *whole.footprint.values()), strict=True
    ):
        summed = sum_by(pieces.job, column)
        column *= np.divide(totals, summed, out=np.zeros(len(totals)), where=summed > 0)[pieces.job]
    return priced._replace(unallocated=whole.unallocated)


def _figures(
    log: Workload, runs: Sequence[Logged], cores: Floats, pieces: Pieces, priced: Priced, idle: Priced
) -> dict[str, Floats]:
    """For each piece. What is held counts as unused only where the log measures its use."""
    memory = np.array([job.request.count * job.request.memory_bytes for job in log.jobs], float)
    gpus = np.array([job.request.count * job.request.gpus for job in log.jobs], float)
    amounts: dict[str, Floats] = {}
    for name, held, field, unit in (
        ("core_hours", cores, "busy_cores", 1.0),
        ("memory_gib_hours", memory, "peak_memory_bytes", _GIB),
        ("gpu_hours", gpus, "busy_gpus", 1.0),
    ):
        used = np.array([getattr(run, field) for run in runs], float)
        amounts[name] = held / unit
        amounts[f"measured_{name}"] = np.where(np.isnan(used), 0, held) / unit
        amounts[f"unused_{name}"] = np.nan_to_num(held - used).clip(0) / unit
    share, hours = (amounts["unused_core_hours"] / cores)[pieces.job], (pieces.end - pieces.start) / HOUR
    return {
        "energy_joules": priced.cost.joules,
        "carbon_grams": priced.cost.grams,
        "wasted_energy_joules": np.minimum(idle.cost.joules * share, priced.cost.joules),
        "wasted_carbon_grams": np.minimum(idle.cost.grams * share, priced.cost.grams),
        **{name: column[pieces.job] * hours for name, column in amounts.items()},
        **priced.footprint,
    }


def _unmeasured(log: Workload, runs: Sequence[Logged]) -> Counter[str]:
    pairs = list(zip((job.request for job in log.jobs), runs, strict=True))
    return Counter(
        {
            "have no CPU time logged, and load their cores fully": sum(
                run.busy_cores is None for run in runs
            ),
            "have no GPU load logged, and load their GPUs fully": sum(
                request.gpus > 0 and run.busy_gpus is None for request, run in pairs
            ),
            "have no memory use logged, so none counts as unused": sum(
                request.memory_bytes > 0 and run.peak_memory_bytes is None for request, run in pairs
            ),
        }
    )
