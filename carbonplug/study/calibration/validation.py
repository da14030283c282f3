"""Compares the jobs of a simulation with the runs that CodeCarbon recorded."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from carbonplug.api import simulate
from carbonplug.errors import InputError
from carbonplug.formats.csv_writer import Table, csv_chunks
from carbonplug.formats.files import PathLike, check_not_input, write_files
from carbonplug.formats.grid.grids import IntensitySpec
from carbonplug.formats.platform.reader import read_platform
from carbonplug.model.platform import Platform
from carbonplug.model.units import JOULES_PER_KWH
from carbonplug.results.result import Result
from carbonplug.scenario import WorkloadSpec
from carbonplug.study.calibration import inputs
from carbonplug.study.calibration.runs import MeasuredRun, Measurements, Paths, read_measurements
from carbonplug.study.calibration.scores import Score, score
from carbonplug.study.text import text_table

if TYPE_CHECKING:
    import pandas as pd

    from carbonplug.results.report.canvas import Chart

ALL = "(all)"


class Simulated(NamedTuple):
    seconds: float
    joules: float
    grams: float


class Scores(NamedTuple):
    runs: int
    energy: Score
    """In kWh."""
    carbon: Score
    """In grams."""
    power: Score
    """Of mean watts. Its MAPE is that of energy when each run's own duration is given."""
    time: Score


@dataclass(frozen=True, repr=False)
class Validation:
    measurements: Measurements
    """Only the runs whose group is a job."""
    simulated: dict[str, Simulated]
    notes: list[str]

    @cached_property
    def scores(self) -> dict[str, Scores]:
        return {name: self._scores(runs) for name, runs in self.measurements.groups.items()}

    @cached_property
    def overall(self) -> Scores:
        """Over all runs together. Its R² also credits the model for telling the groups apart."""
        return self._scores(self.measurements.runs)

    @cached_property
    def runs(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(dict(self._runs_table()))

    def over(self, percent: float) -> list[str]:
        """The jobs whose energy or carbon MAPE is higher than that."""
        return [
            name
            for name, each in self.scores.items()
            if not np.fmax(each.energy.mape, each.carbon.mape) <= percent
        ]

    def plot(self) -> Chart:
        """The paper's box plots of energy and carbon."""
        from carbonplug.study.calibration.report import box_plots

        return box_plots(self.measurements, self.simulated)

    def save(self, folder: PathLike) -> list[Path]:
        from carbonplug.study.calibration.report import report_html

        svg = self.plot().render("svg")
        files = {
            Path(folder, "validation.csv"): csv_chunks(self._scores_table()),
            Path(folder, "runs.csv"): csv_chunks(self._runs_table()),
            Path(folder, "boxplots.svg"): [svg],
            Path(folder, "report.html"): [report_html(self.table(), self.notes, svg.decode())],
        }
        for path in files:
            check_not_input(path, *(source.path for source in self.measurements.sources))
        write_files(files)
        return list(files)

    def table(self) -> str:
        def cells(each: Score) -> list[str]:
            return [_shown(each.mape, "{:.2f}%"), f"{each.rmse:.3g}", _shown(each.r2, "{:.3f}")]

        headings = "Job", "Runs", "Energy MAPE", "RMSE kWh", "R2", "Carbon MAPE", "RMSE g", "R2", "Power MAPE"
        rows = [
            (name, each.runs, *cells(each.energy), *cells(each.carbon), cells(each.power)[0])
            for name, each in self._rows()
        ]
        return text_table(headings, rows)

    def __repr__(self) -> str:
        title = f"Simulated against CodeCarbon's {self.measurements.energy} energy"
        return "\n".join([title, "", self.table(), "", *self.notes]).rstrip()

    def _rows(self) -> list[tuple[str, Scores]]:
        return [*self.scores.items(), (ALL, self.overall)]

    def _scores(self, runs: list[MeasuredRun]) -> Scores:
        pairs = np.array([[(run.seconds, run.joules, run.grams), self.simulated[run.group]] for run in runs])
        seconds, joules, grams = pairs.T
        watts = np.divide(joules, seconds, out=np.zeros_like(joules), where=seconds > 0)
        return Scores(len(runs), *(score(*each) for each in (joules / JOULES_PER_KWH, grams, watts, seconds)))

    def _scores_table(self) -> Table:
        names, scores = zip(*self._rows(), strict=True)
        table: dict[str, Any] = {"group": names, "runs": np.array([each.runs for each in scores])}
        for what, unit in (("energy", "kwh"), ("carbon", "grams"), ("power", "watts"), ("time", "seconds")):
            columns = np.array([getattr(each, what) for each in scores]).T
            table |= zip((f"{what}_mape_percent", f"{what}_rmse_{unit}", f"{what}_r2"), columns, strict=True)
        return table | {"known_estimate": [str(self.measurements.estimated).lower()] * len(names)}

    def _runs_table(self) -> Table:
        runs = self.measurements.runs
        table: dict[str, Any] = {
            "group": [run.group for run in runs],
            "row": [run.reading.place for run in runs],
        }
        for what in Simulated._fields:
            table[f"codecarbon_{what}"] = np.array([getattr(run, what) for run in runs])
            table[f"simulated_{what}"] = np.array([getattr(self.simulated[run.group], what) for run in runs])
        return table


def validate(
    emissions: Paths | Measurements,
    platform: PathLike | Platform,
    workload: WorkloadSpec,
    *,
    group: str | None = None,
    energy: str | None = None,
    machine: str | None = None,
    scheduler: Any = "easy",
    options: Mapping[str, Any] | None = None,
    intensity: IntensitySpec = None,
    **settings: Any,
) -> Validation:
    """Simulate, and compare each job with the runs of the group that has its id.

    `energy` and `machine` default to what a calibrated platform was fitted to. `settings` go to `simulate`.
    """
    hosts = platform if isinstance(platform, Platform) else read_platform(platform)
    fitted = hosts.types[0].properties
    if not isinstance(emissions, Measurements):
        energy = energy or fitted.get(inputs.ENERGY_PROPERTY)
        usual = fitted.get(inputs.MACHINE_PROPERTY, "")
        emissions = read_measurements(emissions, group=group, energy=energy, machine=machine, usual=usual)
    result = simulate(hosts, workload, scheduler, options, intensity=intensity, **settings)
    simulated = _simulated(result, emissions.groups)
    unmatched = [
        (run.reading, "no job has its group's name") for run in emissions.runs if run.group not in simulated
    ]
    matched = [run for run in emissions.runs if run.group in simulated]
    runs = replace(emissions, runs=matched, left_out=emissions.left_out + unmatched)
    return Validation(runs, simulated, _caveats(runs, fitted) + runs.notes())


def _simulated(result: Result, groups: Mapping[str, object]) -> dict[str, Simulated]:
    """CodeCarbon meters a whole machine, so a job counts all that its hosts drew while it ran."""
    jobs: Any = result.tables["jobs"]()
    found: dict[str, Simulated] = {}
    for row, name in enumerate(jobs["job_id"]):
        if name not in groups:
            continue
        if name in found:
            raise InputError(f'two workloads have a job "{name}". Give one workload.')
        if not jobs["success"][row]:
            raise InputError(
                f'job "{name}" ended as {jobs["final_state"][row]}, so it cannot be compared. Check that its '
                '"res" and walltime suit the platform, or give a --scheduler that can place it.'
            )
        joules, own = float(jobs["consumed_energy"][row]), float(jobs["attributed_energy"][row])
        grams = float(jobs["carbon_emission"][row]) * joules / own if own else 0.0
        found[name] = Simulated(float(jobs["execution_time"][row]), joules, grams)
    if not found:
        raise InputError(
            f"no group of runs ({', '.join(list(groups)[:8])}) has the id of a job "
            f"({', '.join(jobs['job_id'][:8])}). Give --group as you did to calibrate."
        )
    return found


def _caveats(runs: Measurements, fitted: Mapping[str, str]) -> list[str]:
    notes = []
    if seen := [each.path for each in runs.sources if each.sha256 in fitted.get(inputs.FILES_PROPERTY, "")]:
        more = f" and {len(seen) - 1} more of these files" if len(seen) > 1 else ""
        notes.append(
            f"The platform was fitted to {seen[0]}{more}, so the error is too low. Cite that on other runs."
        )
    if (energy := fitted.get(inputs.ENERGY_PROPERTY, runs.energy)) != runs.energy:
        notes.append(
            f"The platform was fitted to {energy} energy, but is compared with {runs.energy} energy."
        )
    if (machine := fitted.get(inputs.MACHINE_PROPERTY)) and runs.machine not in (machine, ""):
        notes.append(f"The platform was fitted to a {machine}, but these runs are from a {runs.machine}.")
    return notes


def _shown(value: float, form: str) -> str:
    return "-" if math.isnan(value) else form.format(value)
